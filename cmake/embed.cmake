# Builds models into a program. docs/microcontrollers.md is the manual.

# Links a file's bytes into `target`, aligned to 64, from the symbol rt_embedded_<name> up to
# rt_embedded_<name>_end.
function(rt_embed_file target name file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded/${name}.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../runtime/tool/embed/bytes.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                              PROPERTIES OBJECT_DEPENDS ${file} COMPILE_OPTIONS -fno-lto)
endfunction()

# rt_embed_model(<target> <name> <file.rtm> [THREADS <count>])
#
# Gives a program the header <name>.h, with <name>::kBytes and <name>::kMemoryBytes, and leaves out
# the operators and kernels that none of its embedded models needs.
function(rt_embed_model target name file)
  cmake_parse_arguments(PARSE_ARGV 3 model "" "THREADS" "")
  if(model_UNPARSED_ARGUMENTS OR NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
    message(FATAL_ERROR "Use rt_embed_model(<target> <C++ name> <file.rtm> [THREADS <count>]).")
  endif()
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "EXECUTABLE|SHARED|MODULE")
    message(FATAL_ERROR "${target} is not linked; give rt_embed_model() the program that uses it.")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(FATAL_ERROR "rt_embed_model() measures a model on the target. "
                        "Set CMAKE_CROSSCOMPILING_EMULATOR, as librt's toolchain files do.")
  endif()
  if(NOT model_THREADS)
    set(model_THREADS 1)
  endif()
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded)

  set(describe ${target}_describe_${name})
  add_executable(${describe} EXCLUDE_FROM_ALL ${root}/runtime/tool/embed/describe.cpp)
  set_target_properties(${describe} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  if(CMAKE_CXX_FLAGS_MINSIZEREL MATCHES -ffat-lto-objects AND CMAKE_BUILD_TYPE STREQUAL MinSizeRel)
    # It runs only once, so a quick link matters more than its size.
    target_link_options(${describe} PRIVATE -fno-lto)
  endif()
  rt_embed_file(${describe} ${name} ${file})
  _rt_use_internals(${describe})
  target_compile_definitions(${describe} PRIVATE RT_THREADS=${model_THREADS}
    RT_MODEL_START=rt_embedded_${name} RT_MODEL_END=rt_embedded_${name}_end)
  target_link_libraries(${describe} PRIVATE $<TARGET_NAME_IF_EXISTS:rt_board>)
  set(command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${describe}>)
  add_custom_command(
    OUTPUT ${folder}/${name}.h
    COMMAND ${CMAKE_COMMAND} "-Dcommand=${command}" -Dname=${name} -Dfile=${file}
            -Dheader=${folder}/${name}.h -P ${root}/runtime/tool/embed/write_header.cmake
    DEPENDS ${describe} ${root}/runtime/tool/embed/model.h.in
    VERBATIM)

  if(NOT TARGET ${target}_tables)
    _rt_add_tables(${target} ${root} ${folder})
  endif()
  set_property(TARGET ${target}_tables APPEND PROPERTY RT_MODELS ${name})
  target_sources(${target}_tables PRIVATE ${folder}/${name}.h)
  rt_embed_file(${target} ${name} ${file})
endfunction()

# Lets a target in any project compile librt's own sources.
function(_rt_use_internals target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -Wno-psabi)
  target_link_libraries(${target} PRIVATE rt_runtime rt_schema)
endfunction()

# Compiles the program's own tables of operators and kernels; see kernels/selection.h.
function(_rt_add_tables target root folder)
  set(models $<TARGET_PROPERTY:${target}_tables,RT_MODELS>)
  file(GENERATE OUTPUT ${folder}/rt-selection.h CONTENT
"#include \"$<JOIN:${models},.h\"\n#include \">.h\"
constexpr std::span<const std::string_view> kNeedsOfModels[] = {
    $<JOIN:${models},::kNeeds$<COMMA> >::kNeeds};
")
  add_library(${target}_tables OBJECT ${root}/runtime/core/ops/table.cpp)
  get_property(sets GLOBAL PROPERTY RT_KERNEL_SETS)
  foreach(isa IN LISTS sets)
    get_property(tables GLOBAL PROPERTY RT_TABLES_OF_${isa})
    get_property(macros GLOBAL PROPERTY RT_MACROS_OF_${isa})
    foreach(table IN LISTS tables)
      cmake_path(GET table FILENAME name)
      file(CONFIGURE OUTPUT ${folder}/${isa}_${name} CONTENT "#include \"${table}\"\n")
      target_sources(${target}_tables PRIVATE ${folder}/${isa}_${name})
      set_source_files_properties(${folder}/${isa}_${name} PROPERTIES COMPILE_OPTIONS "${macros}")
    endforeach()
  endforeach()
  _rt_use_internals(${target}_tables)
  target_compile_definitions(${target}_tables PRIVATE RT_SELECTION="${folder}/rt-selection.h")

  target_include_directories(${target} PRIVATE ${folder})
  target_link_libraries(${target} PRIVATE ${target}_tables rt_runtime)
  # With link-time optimization, it is the link that must give each function its own section.
  target_link_options(${target} PRIVATE -ffunction-sections LINKER:--gc-sections)
endfunction()
