kuntur_module(line kuntur_base)
