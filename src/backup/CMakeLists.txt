kuntur_module(backup kuntur_store kuntur_net)
kuntur_program(kuntur-backup backup)
