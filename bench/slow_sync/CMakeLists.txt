add_library(slow-sync MODULE slow_sync.c)
target_compile_options(slow-sync PRIVATE ${KUNTUR_WARNINGS} -fno-sanitize=all)
set_target_properties(slow-sync PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
