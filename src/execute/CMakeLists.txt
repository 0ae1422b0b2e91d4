kuntur_module(execute kuntur_service kuntur_transfer kuntur_keeper_protocol kuntur_cgroup PkgConfig::EVENT m)
kuntur_program(kuntur-execute execute)
