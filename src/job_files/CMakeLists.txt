kuntur_module(job_files kuntur_line kuntur_base Threads::Threads)
