# Installs the libraries' public headers from SOURCES, and whatever those include.

set(wanted classad/classad.h classad/eval.h classad/print.h classad/reader.h classad/references.h
  client/client.h client/spool.h client/submission.h client/workflow.h submit/submit.h)
set(done base/version.h) # which is generated
while(wanted)
  list(POP_FRONT wanted header)
  get_filename_component(folder ${header} DIRECTORY)
  file(INSTALL "${SOURCES}/${header}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/kuntur/${folder}")
  list(APPEND done ${header})

  file(STRINGS "${SOURCES}/${header}" included REGEX "^#include \"")
  list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND wanted ${included})
  list(REMOVE_ITEM wanted ${done})
endwhile()
