kuntur_module(access kuntur_line kuntur_transfer kuntur_service kuntur_store kuntur_transform kuntur_eventlog
              PkgConfig::EVENT PkgConfig::OPENSSL)
kuntur_program(kuntur-access access)
