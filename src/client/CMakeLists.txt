kuntur_module(client kuntur_transfer kuntur_net kuntur_protocol kuntur_config kuntur_classad kuntur_base
              PkgConfig::JANSSON)
