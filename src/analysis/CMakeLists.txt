kuntur_module(analysis kuntur_classad kuntur_base m)
