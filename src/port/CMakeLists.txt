kuntur_module(port kuntur_service)
kuntur_program(kuntur-port port)
