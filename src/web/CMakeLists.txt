pkg_check_modules(EVENT_HTTP REQUIRED IMPORTED_TARGET libevent_extra libevent_openssl)

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ui/*)
set(embedded ${CMAKE_BINARY_DIR}/generated/web/pages.c)
set(openapi ${PROJECT_SOURCE_DIR}/docs/reference/openapi.json)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/ui -DALSO=${openapi}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${pages} ${openapi} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)

kuntur_module(web kuntur_why kuntur_dag kuntur_submit kuntur_client kuntur_service PkgConfig::EVENT_HTTP m)
target_sources(kuntur_web PRIVATE ${embedded})
kuntur_program(kuntur-web web)
