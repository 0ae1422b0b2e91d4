kuntur_module(master kuntur_service kuntur_cgroup)
kuntur_program(kuntur-master master)
