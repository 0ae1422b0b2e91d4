kuntur_module(config kuntur_base kuntur_classad PkgConfig::PCRE2)
