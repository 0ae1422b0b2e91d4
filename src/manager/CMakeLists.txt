kuntur_module(manager kuntur_service kuntur_net kuntur_protocol kuntur_config kuntur_classad kuntur_base m)
kuntur_program(kuntur-manager manager)
