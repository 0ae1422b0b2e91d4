kuntur_module(keeper kuntur_keeper_protocol kuntur_cgroup kuntur_base)
kuntur_program(kuntur-keeper keeper)
# There is a keeper for every busy slot. Without a dynamic loader it starts sooner and dirties fewer pages.
if(NOT KUNTUR_SANITIZE)
  target_link_options(kuntur-keeper PRIVATE -static)
endif()
