# Compiler settings shared by librt's own targets. None of them reaches an app that links librt.

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(RT_CCACHE ccache)
  if(RT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With a base directory, clones in different folders share one cache. The sloppiness is what
    # ccache asks for in order to work with precompiled headers.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        CCACHE_INODECACHE=1 ${RT_CCACHE})
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
# An installed archive may end up in a shared library. As part of an app, librt follows the app.
if(PROJECT_IS_TOP_LEVEL AND NOT bare_metal)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_compile_options(-fno-semantic-interposition)
  # Programs too, since a precompiled header serves only files that have the same flags.
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
endif()

# Settings for any target. Contraction is off because a fused multiply-add that the compiler chose
# would change bits from one CPU to the next.
function(rt_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
    $<$<BOOL:${RT_WERROR}>:-Werror>)
  # GCC 12 raises false alarms inside std::string and std::vector.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overflow>)
endfunction()

# Settings for code that runs on the device.
function(rt_device_target target)
  rt_target(${target})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
endfunction()

# Settings for a program in C, which hold the C headers to strict C99.
function(rt_c_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -pedantic -Wall -Wextra -Wshadow -Wstrict-prototypes
                                           $<$<BOOL:${RT_WERROR}>:-Werror>)
endfunction()

# Settings for desktop code that is never hot. It compiles in half the time at -O1.
set(RT_COLD_LEVEL -O1 CACHE STRING "The optimization of code that is never hot")
function(rt_cold_target target)
  rt_target(${target})
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:${RT_COLD_LEVEL}>)
endfunction()

# Takes the arguments of target_precompile_headers(). Most of our files are short beside their
# headers, so this halves a build. An app that embeds librt is spared it.
function(rt_precompile target)
  if(PROJECT_IS_TOP_LEVEL)
    target_precompile_headers(${target} ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endif()
endfunction()

# Sets `variable` to the .cpp files in the given folders, so that adding a file needs no edit here.
function(rt_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Adds an interface library for the C++ header of a FlatBuffers schema. `header` is the path by
# which code includes it; further arguments go to flatc, which runs on the host.
function(rt_flatbuffers target schema header)
  find_program(RT_FLATC flatc REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  rt_find_headers(rt_flatbuffers_headers flatbuffers/flatbuffers.h)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(
    OUTPUT ${generated}/${header}
    COMMAND ${RT_FLATC} --cpp --scoped-enums ${ARGN} -o ${generated}/${folder} ${schema}
    DEPENDS ${schema}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${target} INTERFACE ${generated}/${header})
  target_include_directories(${target} SYSTEM INTERFACE ${generated})
  target_link_libraries(${target} INTERFACE rt_flatbuffers_headers)
endfunction()

# Adds an interface library for a header-only package. The package's folder is linked into a
# private include directory, so a cross compiler can use the host's copy and still not see the
# host's C library beside it.
function(rt_find_headers target header)
  if(TARGET ${target})
    return()
  endif()
  string(REGEX MATCH "^[^/]+" folder ${header})
  find_path(RT_${folder}_INCLUDE_DIR ${header} PATHS /usr/local/include /usr/include
            REQUIRED CMAKE_FIND_ROOT_PATH_BOTH)
  set(private ${PROJECT_BINARY_DIR}/headers)
  file(MAKE_DIRECTORY ${private})
  file(CREATE_LINK ${RT_${folder}_INCLUDE_DIR}/${folder} ${private}/${folder} SYMBOLIC)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${private})
endfunction()

# Adds the interface library rt_dnnl. oneDNN's own CMake package would ask for OpenCL too.
function(rt_find_dnnl)
  if(TARGET rt_dnnl)
    return()
  endif()
  find_library(RT_DNNL dnnl REQUIRED)
  find_path(RT_DNNL_INCLUDE_DIR dnnl.hpp REQUIRED)
  add_library(rt_dnnl INTERFACE)
  target_link_libraries(rt_dnnl INTERFACE ${RT_DNNL})
  target_include_directories(rt_dnnl SYSTEM INTERFACE ${RT_DNNL_INCLUDE_DIR})
endfunction()
