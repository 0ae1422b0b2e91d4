kuntur_module(why kuntur_analysis kuntur_client kuntur_classad kuntur_base PkgConfig::JANSSON m)
