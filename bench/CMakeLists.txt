set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
add_subdirectory(simulator)
add_subdirectory(timers)
add_subdirectory(slow_sync)
