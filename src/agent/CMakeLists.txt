kuntur_module(agent kuntur_job_files kuntur_transfer kuntur_service kuntur_net kuntur_config kuntur_protocol kuntur_base PkgConfig::EVENT
              Threads::Threads)
kuntur_program(kuntur-agent agent)
