kuntur_module(store kuntur_base PkgConfig::SQLITE)
