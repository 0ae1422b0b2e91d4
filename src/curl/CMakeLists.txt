pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.62)
kuntur_module(curl kuntur_transfer kuntur_classad kuntur_base PkgConfig::CURL)
kuntur_program(kuntur-curl curl)
