# Installs the links, man pages and systemd unit of COMPONENT. They are staged, so that they reach the manifest.

get_filename_component(PREFIX "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(RANDOM suffix)
set(stage "${PROGRAMS}/../install-${suffix}")
file(MAKE_DIRECTORY "${stage}/bin" "${stage}/share/man/man1" "${stage}/share/bash-completion/completions")

if(COMPONENT STREQUAL kuntur)
  set(names kuntur)
  foreach(unit kuntur.service kuntur-jobs.service)
    configure_file("${PACKAGING}/${unit}.in" "${stage}/lib/systemd/system/${unit}" @ONLY)
  endforeach()
else()
  file(GLOB names RELATIVE "${PROGRAMS}" "${PROGRAMS}/condor_*" "${PROGRAMS}/classad_*")
  foreach(name ${names})
    file(CREATE_LINK kuntur "${stage}/share/bash-completion/completions/${name}" SYMBOLIC)
  endforeach()
endif()
foreach(name ${names})
  file(CREATE_LINK ../libexec/kuntur/${name} "${stage}/bin/${name}" SYMBOLIC)
endforeach()
execute_process(COMMAND "${PACKAGING}/write-man-pages" ${COMPONENT} "${PROGRAMS}" ${VERSION} "${stage}/share/man/man1"
  COMMAND_ERROR_IS_FATAL ANY)

# File by file, so that the prefix's own folders keep their permissions.
file(GLOB_RECURSE files RELATIVE "${stage}" "${stage}/*")
foreach(file ${files})
  get_filename_component(folder ${file} DIRECTORY)
  file(INSTALL "${stage}/${file}" DESTINATION "${PREFIX}/${folder}")
endforeach()
file(REMOVE_RECURSE "${stage}")
