kuntur_module(cedar kuntur_net)
