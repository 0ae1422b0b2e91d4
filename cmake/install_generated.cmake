# Installs the links, man pages and systemd units of COMPONENT. They are staged, so that they reach the manifest.

get_filename_component(PREFIX "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
string(RANDOM suffix)
set(stage "${PROGRAMS}/../install-${suffix}")

function(stage_link target path)
  get_filename_component(folder "${stage}/${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${target}" "${stage}/${path}" SYMBOLIC)
endfunction()

if(COMPONENT STREQUAL kuntur)
  file(GLOB names RELATIVE "${PROGRAMS}" "${PROGRAMS}/*")
  foreach(name ${names})
    if(IS_SYMLINK "${PROGRAMS}/${name}")
      file(READ_SYMLINK "${PROGRAMS}/${name}" target)
      stage_link(${target} libexec/kuntur/${name})
    endif()
  endforeach()
  stage_link(../libexec/kuntur/kuntur bin/kuntur)
  stage_link(../../kuntur/examples share/doc/kuntur/examples) # for the manual's links
  foreach(unit kuntur.service kuntur-jobs.service)
    configure_file("${PACKAGING}/${unit}.in" "${stage}/lib/systemd/system/${unit}" @ONLY)
  endforeach()
else()
  file(GLOB names RELATIVE "${PROGRAMS}" "${PROGRAMS}/condor_*" "${PROGRAMS}/classad_*")
  foreach(name ${names})
    stage_link(../libexec/kuntur/${name} bin/${name})
    stage_link(kuntur share/bash-completion/completions/${name})
  endforeach()
  list(JOIN names " " names)
  file(WRITE "${stage}/share/zsh/site-functions/_kuntur_condor" "#compdef ${names}\n_kuntur\n")
endif()
execute_process(COMMAND "${PACKAGING}/write-man-pages" ${COMPONENT} "${PROGRAMS}" ${VERSION} "${stage}/share/man/man1"
  COMMAND_ERROR_IS_FATAL ANY)

# File by file, so that the prefix's own folders keep their permissions.
file(GLOB_RECURSE files RELATIVE "${stage}" "${stage}/*")
foreach(file ${files})
  get_filename_component(folder ${file} DIRECTORY)
  file(INSTALL "${stage}/${file}" DESTINATION "${PREFIX}/${folder}")
endforeach()
file(REMOVE_RECURSE "${stage}")
