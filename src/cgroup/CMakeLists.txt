kuntur_module(cgroup kuntur_base)
