pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
kuntur_module(top kuntur_client PkgConfig::JANSSON PkgConfig::NCURSES)
kuntur_program(kuntur-top top)
