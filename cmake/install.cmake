# Three components: kuntur, condor (HTCondor's names for the commands) and dev.

# The programs find each other side by side, some under HTCondor's names. So all are in a folder off the PATH,
# and bin/ holds only links.
install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ DESTINATION libexec/kuntur COMPONENT kuntur
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE
  FILES_MATCHING REGEX "/(kuntur(-[a-z]+)?|(condor|classad)_[a-z_]+)$")
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME kuntur.conf COMPONENT kuntur)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME kuntur
  COMPONENT kuntur)
install(DIRECTORY docs/ DESTINATION share/doc/kuntur COMPONENT kuntur)
install(DIRECTORY examples/ising DESTINATION share/kuntur/examples COMPONENT kuntur FILES_MATCHING PATTERN *
  PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(PROGRAMS examples/demo DESTINATION share/kuntur/examples COMPONENT kuntur)
install(FILES LICENSE DESTINATION share/doc/kuntur COMPONENT kuntur)

foreach(module base classad config protocol net transfer client analysis submit)
  install(FILES $<TARGET_FILE:kuntur_${module}> DESTINATION lib COMPONENT dev)
  install(DIRECTORY src/${module} DESTINATION include/kuntur COMPONENT dev FILES_MATCHING REGEX "\\.(h|def)$")
endforeach()
install(FILES ${CMAKE_BINARY_DIR}/generated/base/version.h DESTINATION include/kuntur/base COMPONENT dev)
install(FILES examples/library/submit.c DESTINATION share/doc/kuntur/examples COMPONENT dev)
foreach(library classad client)
  configure_file(packaging/kuntur-${library}.pc.in kuntur-${library}.pc @ONLY)
  install(FILES ${CMAKE_BINARY_DIR}/kuntur-${library}.pc DESTINATION lib/pkgconfig COMPONENT dev)
endforeach()

# The rest is written while installing, when the prefix is settled and the commands can be asked for their help.
foreach(component kuntur condor)
  install(CODE "
    set(COMPONENT ${component})
    set(PROGRAMS [[${CMAKE_RUNTIME_OUTPUT_DIRECTORY}]])
    set(PACKAGING [[${PROJECT_SOURCE_DIR}/packaging]])
    set(VERSION ${PROJECT_VERSION})
    include([[${CMAKE_CURRENT_LIST_DIR}/install_generated.cmake]])" COMPONENT ${component})
endforeach()
