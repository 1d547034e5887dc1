# Writes bundle.cpp in the current folder, with the text of each file that files.cmake there adds.
set(rows "")
function(add name file)
  file(READ ${file} text)
  set(rows "${rows}{\"${name}\", R\"rt_bundled(${text})rt_bundled\"},\n" PARENT_SCOPE)
endfunction()
include(${CMAKE_CURRENT_BINARY_DIR}/files.cmake)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/bundle.cpp "#include \"runtime/tool/export/bundle.h\"
const rt::tool::Bundle& rt::tool::bundle() {
static const Bundle files = {
${rows}};
return files;
}
")
