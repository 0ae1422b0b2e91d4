# Each folder of src/ is one static library, kuntur_NAME, and its main.c (if any) is one program.

set(KUNTUR_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla)
option(KUNTUR_WERROR "Treat warnings as errors. Turn it off for a compiler that the tests have not met" ON)
if(KUNTUR_WERROR)
  list(APPEND KUNTUR_WARNINGS -Werror)
endif()

# kuntur_module(NAME [DEPENDENCY]...)
function(kuntur_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
  add_library(kuntur_${name} STATIC ${sources})
  target_compile_options(kuntur_${name} PRIVATE ${KUNTUR_WARNINGS})
  target_link_libraries(kuntur_${name} PUBLIC ${ARGN})
endfunction()

# kuntur_program(PROGRAM MODULE)
function(kuntur_program program module)
  add_executable(${program} main.c)
  target_compile_options(${program} PRIVATE ${KUNTUR_WARNINGS})
  target_link_libraries(${program} PRIVATE kuntur_${module})
endfunction()
