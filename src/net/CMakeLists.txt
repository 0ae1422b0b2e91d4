kuntur_module(net kuntur_protocol kuntur_config kuntur_base
  PkgConfig::EVENT PkgConfig::OPENSSL PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS})
