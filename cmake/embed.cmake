# Writes OUTPUT, which defines the table of web/pages.h: each file beneath FOLDER, and the file ALSO.

set(rows "")
function(embed file name)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  file(SIZE ${file} size)
  set(rows "${rows}    {\"/${name}\", {\"${escaped}\", ${size}}},\n" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
foreach(name ${names})
  embed(${FOLDER}/${name} ${name})
endforeach()
get_filename_component(name ${ALSO} NAME)
embed(${ALSO} ${name})
file(WRITE ${OUTPUT} "#include \"web/pages.h\"\n\nconst struct page embedded_pages[] = {\n${rows}    {0},\n};\n")
