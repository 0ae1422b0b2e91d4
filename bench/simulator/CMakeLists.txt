kuntur_module(simulator kuntur_service PkgConfig::EVENT m)
kuntur_program(kuntur-simulator simulator)
