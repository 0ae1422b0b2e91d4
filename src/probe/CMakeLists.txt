kuntur_module(probe kuntur_base)
kuntur_program(kuntur-probe probe)
