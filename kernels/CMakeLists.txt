rt_find_headers(rt_xsimd_headers xsimd/xsimd.hpp)

rt_sources(sources . drivers)
add_library(rt_kernels STATIC ${sources})
rt_device_target(rt_kernels)

# Compiles the given folders for one instruction set, inside namespace rt::kernels::<isa>. Only
# these files get the set's flags, and they stay out of link-time optimization, so that no newer
# instruction can leak into code that every CPU runs. The objects go INTO a target, by default
# rt_kernels. The set borrows the files that match WITHOUT from another.
function(rt_kernel_set isa)
  cmake_parse_arguments(PARSE_ARGV 1 set "" "INTO;WITHOUT" "FOLDERS;FLAGS")
  if(NOT set_INTO)
    set(set_INTO rt_kernels)
  endif()
  if(generic IN_LIST set_FOLDERS AND set_INTO STREQUAL rt_kernels)
    set_property(GLOBAL APPEND PROPERTY RT_VECTOR_SETS ${isa})
  endif()
  rt_sources(sources ${set_FOLDERS})
  if(set_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/(${set_WITHOUT})[.]cpp$")
  endif()
  if(set_INTO STREQUAL rt_kernels)
    # rt_embed_model() compiles the set's tables once more, with its macros but not its instructions.
    set(tables ${sources})
    list(FILTER tables INCLUDE REGEX "_table.cpp$")
    set(macros -DRT_ISA=${isa} ${set_FLAGS})
    list(FILTER macros INCLUDE REGEX "^-D")
    set_property(GLOBAL APPEND PROPERTY RT_KERNEL_SETS ${isa})
    set_property(GLOBAL PROPERTY RT_TABLES_OF_${isa} ${tables})
    set_property(GLOBAL PROPERTY RT_MACROS_OF_${isa} ${macros})
  endif()
  add_library(rt_kernels_${isa} OBJECT ${sources})
  rt_device_target(rt_kernels_${isa})
  target_compile_definitions(rt_kernels_${isa} PRIVATE RT_ISA=${isa})
  target_compile_options(rt_kernels_${isa} PRIVATE ${set_FLAGS} -fno-lto)
  if(RT_FUZZ)
    # Tracing every comparison of an inner loop is slow, and leads the fuzzer nowhere new.
    target_compile_options(rt_kernels_${isa} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_link_libraries(rt_kernels_${isa} PRIVATE rt_xsimd_headers)
  target_sources(${set_INTO} PRIVATE $<TARGET_OBJECTS:rt_kernels_${isa}>)
endfunction()

# Makes the library choose among the sets that `folder`/sets.h lists.
function(rt_dispatch folder)
  set_property(SOURCE kernel_set.cpp PROPERTY COMPILE_DEFINITIONS RT_SETS="kernels/${folder}/sets.h")
  set_property(GLOBAL PROPERTY RT_KERNEL_FAMILY ${folder})
endfunction()

# Sets `variable` to whether the build is for a microcontroller, and the compiler's macros meet the
# condition in `folder`/plan.cpp.
function(rt_suits_microcontroller variable folder)
  set(${variable} OFF PARENT_SCOPE)
  if(NOT bare_metal)
    return()
  endif()
  file(READ ${folder}/plan.cpp plan)
  string(REGEX MATCH "[.]condition =([^,]*)," condition "${plan}")
  string(REGEX REPLACE "[\"\n]" "" condition "${CMAKE_MATCH_1}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/suits_${folder}.cpp)
  file(WRITE ${source} "#if !(${condition})\n#error\n#endif\n")
  # An app may name its core with add_compile_options().
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options INCLUDE REGEX "^-m")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(rt_suits_${folder} ${CMAKE_CURRENT_BINARY_DIR} ${source} COMPILE_DEFINITIONS ${options})
  set(${variable} ${rt_suits_${folder}} PARENT_SCOPE)
endfunction()

rt_dispatch(scalar)
rt_kernel_set(scalar FOLDERS generic scalar FLAGS -DRT_SCALAR_SET)
# Each folder adds its sets if they suit the processor.
file(GLOB families CONFIGURE_DEPENDS */sets.cmake)
foreach(family IN LISTS families)
  include(${family})
endforeach()

get_property(vector_sets GLOBAL PROPERTY RT_VECTOR_SETS)
if(vector_sets STREQUAL scalar)
  target_compile_definitions(rt_kernels PRIVATE RT_NO_VECTORS)
endif()
