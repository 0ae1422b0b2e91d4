kuntur_module(base Threads::Threads)
