kuntur_module(service kuntur_net Threads::Threads)
