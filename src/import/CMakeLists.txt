kuntur_module(import kuntur_store kuntur_client kuntur_transfer)
kuntur_program(kuntur-import import)
