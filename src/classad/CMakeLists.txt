kuntur_module(classad kuntur_base PkgConfig::PCRE2 PkgConfig::JANSSON m)
