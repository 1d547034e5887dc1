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
  if(NOT model_THREADS)
    set(model_THREADS 1)
  endif()
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded)

  if(CMAKE_CROSSCOMPILING)
    _rt_build_describe_for_host(describe ${root})
    get_property(family GLOBAL PROPERTY RT_KERNEL_FAMILY)
  else()
    set(describe $<TARGET_FILE:rt_describe>)
    set(family native)
  endif()
  set(bare $<IN_LIST:RT_BARE_METAL,$<TARGET_PROPERTY:rt_runtime,COMPILE_DEFINITIONS>>)
  add_custom_command(
    OUTPUT ${folder}/${name}.h
    COMMAND ${CMAKE_COMMAND} -Ddescribe=${describe} -Dfile=${file} -Dfamily=${family}
            -Dsystem=$<IF:${bare},bare,hosted> -Dthreads=${model_THREADS} -Dname=${name}
            -Dheader=${folder}/${name}.h -P ${root}/runtime/tool/embed/write_header.cmake
    DEPENDS rt_describe ${describe} ${file} ${root}/runtime/tool/embed/model.h.in
    VERBATIM)

  if(NOT TARGET ${target}_tables)
    _rt_add_tables(${target} ${root} ${folder})
  endif()
  set_property(TARGET ${target}_tables APPEND PROPERTY RT_MODELS ${name})
  target_sources(${target}_tables PRIVATE ${folder}/${name}.h)
  rt_embed_file(${target} ${name} ${file})
endfunction()

# Adds the target rt_describe to a cross build, and sets `variable` to the program that it makes.
# That runs on this machine, so it is a project of its own, which none of the target's settings
# reach, not even through the environment.
function(_rt_build_describe_for_host variable root)
  set(folder ${CMAKE_BINARY_DIR}/rt_host)
  set(program ${folder}/bin/rt_describe)
  if(CMAKE_HOST_WIN32)
    string(APPEND program .exe)
  endif()
  set(${variable} ${program} PARENT_SCOPE)
  if(TARGET rt_describe)
    return()
  endif()
  find_program(RT_HOST_CXX NAMES c++ g++ clang++ NO_CMAKE_FIND_ROOT_PATH
               DOC "A C++20 compiler for the machine that builds")
  if(NOT RT_HOST_CXX)
    message(FATAL_ERROR "rt_embed_model() needs a C++20 compiler for this machine too. Install one "
                        "(on Debian or Ubuntu: apt-get install g++), or name it in RT_HOST_CXX.")
  endif()
  include(ExternalProject)
  ExternalProject_Add(rt_describe EXCLUDE_FROM_ALL ON
    SOURCE_DIR ${root}/runtime/tool/embed/host BINARY_DIR ${folder} PREFIX ${folder}_steps
    CMAKE_ARGS --log-level=WARNING --no-warn-unused-cli -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
               -DCMAKE_CXX_COMPILER=${RT_HOST_CXX} -DCMAKE_TOOLCHAIN_FILE= -DCMAKE_CXX_FLAGS=
               -DCMAKE_EXE_LINKER_FLAGS= -DRT_FLATC=${RT_FLATC}
               -DRT_flatbuffers_INCLUDE_DIR=${RT_flatbuffers_INCLUDE_DIR}
    BUILD_ALWAYS ON BUILD_BYPRODUCTS ${program} INSTALL_COMMAND "")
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
  target_link_options(${target} PRIVATE -ffunction-sections
                      LINKER:$<IF:$<BOOL:${APPLE}>,-dead_strip,--gc-sections>)
endfunction()
