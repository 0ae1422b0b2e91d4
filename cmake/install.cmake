# Three components: kuntur, condor (HTCondor's names for the commands) and dev. Only the folder of the libraries can be
# chosen, with CMAKE_INSTALL_LIBDIR: the rest find each other by relative paths, so that the prefix can move.

include(GNUInstallDirs)

# The programs find each other side by side, some under HTCondor's names. So all are in a folder off the PATH,
# and bin/ holds only links.
get_directory_property(folders SUBDIRECTORIES)
foreach(folder ${folders})
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX "^kuntur_")
  if(targets)
    set_target_properties(${targets} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${targets} DESTINATION libexec/kuntur COMPONENT kuntur)
  endif()
endforeach()
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME kuntur.conf COMPONENT kuntur)

install(PROGRAMS packaging/completion/choices DESTINATION share/kuntur COMPONENT kuntur)
install(FILES packaging/completion/kuntur.bash DESTINATION share/bash-completion/completions RENAME kuntur
  COMPONENT kuntur)
install(FILES packaging/completion/kuntur.zsh DESTINATION share/zsh/site-functions RENAME _kuntur COMPONENT kuntur)

# The examples are outside share/doc, which small systems leave out.
install(DIRECTORY examples DESTINATION share/kuntur COMPONENT kuntur
  REGEX "(/demo|\\.sh)$" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(DIRECTORY docs DESTINATION share/doc/kuntur COMPONENT kuntur)
install(FILES README.md LICENSE src/web/ui/vendor/uPlot.LICENSE.txt DESTINATION share/doc/kuntur COMPONENT kuntur)

foreach(module base classad config protocol net transfer client analysis submit)
  install(TARGETS kuntur_${module} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT dev)
endforeach()
install(CODE "
  set(SOURCES [[${PROJECT_SOURCE_DIR}/src]])
  include([[${CMAKE_CURRENT_LIST_DIR}/install_headers.cmake]])" COMPONENT dev)
install(FILES ${CMAKE_BINARY_DIR}/generated/base/version.h DESTINATION include/kuntur/base COMPONENT dev)
file(RELATIVE_PATH includes_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/include)
foreach(library classad client)
  configure_file(packaging/kuntur-${library}.pc.in kuntur-${library}.pc @ONLY)
  install(FILES ${CMAKE_BINARY_DIR}/kuntur-${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT dev)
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
