kuntur_module(inside kuntur_keeper_protocol kuntur_line kuntur_base)
kuntur_program(kuntur-inside inside)
set(links condor_chirp)
# The launcher is this program as it runs in any image, where there may be no libraries. So it is static, which
# a sanitizer does not allow.
if(KUNTUR_SANITIZE)
  file(GLOB sources CONFIGURE_DEPENDS *.c ../base/*.c ../keeper_protocol/*.c ../line/*.c)
  add_executable(kuntur-launcher ${sources})
  target_compile_options(kuntur-launcher PRIVATE -fno-sanitize=all)
  target_link_options(kuntur-launcher PRIVATE -fno-sanitize=all -static)
else()
  target_link_options(kuntur-inside PRIVATE -static)
  list(APPEND links kuntur-launcher)
endif()
foreach(link ${links})
  add_custom_command(TARGET kuntur-inside POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink kuntur-inside $<TARGET_FILE_DIR:kuntur-inside>/${link})
endforeach()
