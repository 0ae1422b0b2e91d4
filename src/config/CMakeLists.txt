kuntur_module(config kuntur_base kuntur_classad PkgConfig::PCRE2)

# The attributes that Kuntur publishes are taken from the code that does so, so that no list falls behind: every
# quoted name in mixed case, but for the states of a slot, which are values.
set(names "")
foreach(folder access execute gpu inside local manager service submit)
  file(GLOB_RECURSE sources ../${folder}/*.c ../${folder}/*.def)
  foreach(source ${sources})
    file(READ ${source} text)
    string(REGEX MATCHALL "\"[A-Z][A-Za-z0-9_]*[a-z][A-Za-z0-9_]*\"" found "${text}")
    list(APPEND names ${found})
  endforeach()
endforeach()
list(FILTER names EXCLUDE REGEX "^\"(Busy|Idle|Claimed|Unclaimed|Drained|Retiring|Suspended|Vacating|Killing)\"")
list(REMOVE_DUPLICATES names)
list(SORT names)
list(JOIN names ",\n" rows)
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/config/attributes.def CONTENT "${rows},\n")
