kuntur_program(kuntur-local execute)
