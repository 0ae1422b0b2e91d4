# unit/MODULE/NAME.c is a cmocka program and fuzz/MODULE/NAME.c a libFuzzer target; both link kuntur_MODULE.

function(add_programs kind)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*/*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(module ${folder} NAME)
    set(program ${kind}_${module}_${name})
    add_executable(${program} ${source})
    target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${program} PRIVATE kuntur_${module} ${ARGN})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${kind})
    if(kind STREQUAL unit)
      add_test(NAME ${module}/${name} COMMAND ${program})
    endif()
    if(kind STREQUAL unit AND module STREQUAL agent)
      add_dependencies(${program} kuntur-agent) # they run it
    endif()
  endforeach()
endfunction()

if(KUNTUR_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_programs(unit PkgConfig::CMOCKA)
  add_library(fake_nvml MODULE fakes/nvml.c)
  set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fakes)

  # The chaos test preloads the one into any program and starts the other by the thousand: no sanitizers.
  add_library(fake_faults MODULE fakes/faults.c)
  target_link_libraries(fake_faults PRIVATE ${CMAKE_DL_LIBS})
  add_executable(witness fakes/witness.c)
  set_target_properties(fake_faults witness PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fakes
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fakes)
endif()
if(KUNTUR_FUZZ)
  add_programs(fuzz -fsanitize=fuzzer)
endif()
