kuntur_module(master kuntur_service)
kuntur_program(kuntur-master master)
