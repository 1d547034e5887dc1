# Compiler settings shared by librt's own targets. None of them reaches an app that links librt.

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  find_program(RT_CCACHE ccache)
  if(RT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With a base directory, clones in different folders share one cache. The sloppiness is what
    # ccache asks for in order to work with precompiled headers.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        CCACHE_NOHASHDIR=1 CCACHE_INODECACHE=1 ${RT_CCACHE})
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
# Files reuse the names of their private helpers.
set(CMAKE_UNITY_BUILD OFF)
# The archives may end up in a shared library.
if(NOT bare_metal AND NOT DEFINED CMAKE_POSITION_INDEPENDENT_CODE)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
# Only ELF has interposition, and Clang warns about the flag elsewhere.
if(CMAKE_POSITION_INDEPENDENT_CODE AND NOT APPLE AND
   NOT (WIN32 AND CMAKE_CXX_COMPILER_ID MATCHES Clang))
  add_compile_options(-fno-semantic-interposition)
  # Programs too, since a precompiled header serves only files that have the same flags.
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
endif()

# Nobody who leaves out the build type wants unoptimized kernels. A level in the flags comes later
# on the command line, and wins.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "-O3 ")
endif()
# Flags from outside may allow the compiler to change the results of float arithmetic.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(NOT PROJECT_IS_TOP_LEVEL OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES
                               "-Ofast|-math|-fno-signed-zeros|-ffp-model")
  add_compile_options(-fno-fast-math)
endif()
# An app's choice of warnings, and its -Werror, are meant for its own code.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT RT_WERROR)
  add_compile_options(-w)
endif()

if(RT_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>)
endif()

if(MSVC)
  message(FATAL_ERROR "librt builds with GCC or Clang, and on Windows with MinGW-w64. An app that "
                      "is built with MSVC links its rt.dll; see docs/windows.md.")
endif()

# On Apple's systems the processor is that of the machine which builds, or for iOS it is empty.
if(APPLE)
  list(LENGTH CMAKE_OSX_ARCHITECTURES architectures)
  if(architectures GREATER 1)
    message(FATAL_ERROR "librt's kernels are for one architecture. Build once for each value of "
                        "CMAKE_OSX_ARCHITECTURES, and join the results with lipo.")
  elseif(architectures EQUAL 1)
    set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_OSX_ARCHITECTURES})
  elseif(NOT CMAKE_SYSTEM_PROCESSOR)
    set(CMAKE_SYSTEM_PROCESSOR arm64)
  endif()
endif()

# The folder of runtime/platform: the one named like the system, unless a toolchain file chooses.
if(NOT RT_PLATFORM)
  string(TOLOWER ${CMAKE_SYSTEM_NAME} RT_PLATFORM)
  if(bare_metal)
    set(RT_PLATFORM bare)
  elseif(NOT IS_DIRECTORY ${PROJECT_SOURCE_DIR}/runtime/platform/${RT_PLATFORM})
    set(RT_PLATFORM posix)
  endif()
endif()

# What a C compiler must be told to link, and a C++ compiler links by itself.
set(RT_CXX_LIBRARIES ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER RT_CXX_LIBRARIES INCLUDE REGEX "\\+\\+|^m$")
list(REMOVE_DUPLICATES RT_CXX_LIBRARIES)
if(WIN32)
  # With -static, CMake gives paths on this machine, which an installed package must not name.
  list(TRANSFORM RT_CXX_LIBRARIES REPLACE "^.*/lib([^/]+)[.]a$" "\\1")
endif()

# Settings for any target. Contraction is off because a fused multiply-add that the compiler chose
# would change bits from one CPU to the next.
function(rt_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
    $<$<BOOL:${RT_WERROR}>:-Werror>)
  # GCC 12 raises false alarms inside std::string and std::vector.
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-stringop-overflow>)
  # Recent Clang finds a deprecated call inside the std::stable_sort of libstdc++ 12.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Settings for code that runs on the device.
function(rt_device_target target)
  rt_target(${target})
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
endfunction()

# AArch64 has three kernel sets, and pays for their size with the unwind tables of code that nothing
# throws through. A backtrace there follows the frame pointers.
function(rt_drop_unwind_tables)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE
                           "$<$<CONFIG:Release>:-fno-unwind-tables;-fno-asynchronous-unwind-tables>")
  endforeach()
endfunction()

# Settings for a program in C, which hold the C headers to strict C99.
function(rt_c_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_compile_options(${target} PRIVATE -pedantic -Wall -Wextra -Wshadow -Wstrict-prototypes
                                           $<$<BOOL:${RT_WERROR}>:-Werror>)
endfunction()

# Makes a library one that apps link, as rt::<name> both here and once it is installed.
function(rt_public_library target name)
  add_library(rt::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  # CMake refuses a C++ feature in a project that has enabled only C.
  target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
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
    # Without these, ccache misses every file that uses the header.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                           "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  endif()
endfunction()

# Sets `variable` to the .cpp files in the given folders, so that adding a file needs no edit here.
function(rt_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Appends to `variable` a file for each further argument, from the folder of RT_PLATFORM under
# `root`. Where the system has no such file of its own, that of POSIX serves.
function(rt_platform_sources variable root)
  foreach(name IN LISTS ARGN)
    file(GLOB own CONFIGURE_DEPENDS ${root}/${RT_PLATFORM}/${name})
    if(NOT own)
      set(own ${root}/posix/${name})
    endif()
    list(APPEND ${variable} ${own})
  endforeach()
  set(${variable} ${${variable}} PARENT_SCOPE)
endfunction()
