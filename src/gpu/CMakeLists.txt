kuntur_module(gpu kuntur_classad kuntur_base ${CMAKE_DL_LIBS} m)
