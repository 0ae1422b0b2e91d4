# htcondor.cpp, its twin, is compiled by bench/classads, which fetches the library for it.
kuntur_program(kuntur-classad-timer classad)
