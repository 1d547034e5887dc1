# Finds the libraries that librt is built with.

# Where the Makefile puts those for boards.
set(RT_CACHE "$ENV{XDG_CACHE_HOME}")
if(NOT RT_CACHE)
  set(RT_CACHE "$ENV{HOME}/.cache")
endif()
string(APPEND RT_CACHE /librt)

# Stops with advice unless the search for `name` has filled `variable`.
function(rt_require variable name)
  if(${variable})
    return()
  endif()
  set(packages
      xsimd=libxsimd-dev flatbuffers=libflatbuffers-dev flatc=flatbuffers-compiler
      dnnl=libdnnl-dev CLI=libcli11-dev nlohmann=nlohmann-json3-dev oniguruma=libonig-dev
      onig=libonig-dev
      utf8proc=libutf8proc-dev utf8cpp=libutfcpp-dev doctest=doctest-dev simde=libsimde-dev
      yaml=libyaml-cpp-dev csv=libcsv-dev turbojpeg=libturbojpeg0-dev png16=libpng-dev
      z=zlib1g-dev webp=libwebp-dev webpdemux=libwebp-dev exif=libexif-dev tiff=libtiff-dev
      sndfile=libsndfile1-dev samplerate=libsamplerate0-dev)
  string(REGEX MATCH "^[A-Za-z0-9]+" library ${name})
  set(advice "Install it")
  if(packages MATCHES "(^|;)${library}=([^;]+)")
    set(advice "Install it (on Debian or Ubuntu: apt-get install ${CMAKE_MATCH_2})")
  endif()
  message(FATAL_ERROR "librt cannot find ${name}. ${advice}, or add the prefix that has it, such "
                      "as a conda environment, to CMAKE_PREFIX_PATH.")
endfunction()

function(rt_find_library variable name)
  find_library(${variable} ${name})
  rt_require(${variable} ${name})
endfunction()

# Sets `variable` to the libraries that the further arguments name. A board gets them linked in, so
# that it needs none installed: `make board-libraries` puts them into the cache folder. If one of
# those is missing, the list is empty.
function(rt_find_libraries variable)
  set(libraries "")
  foreach(name IN LISTS ARGN)
    # The user can name another file, as with -DRT_ONIG=FILE for onig.
    string(REGEX MATCH "^[A-Za-z0-9]+" stem ${name})
    string(TOUPPER RT_${stem} file)
    if(CMAKE_CROSSCOMPILING)
      list(APPEND CMAKE_PREFIX_PATH "${RT_CACHE}/boards/${CMAKE_SYSTEM_PROCESSOR}/usr")
      find_library(${file} lib${name}.a)
    else()
      rt_find_library(${file} ${name})
    endif()
    if(NOT ${file})
      set(libraries "")
      break()
    endif()
    list(APPEND libraries ${${file}})
  endforeach()
  set(${variable} "${libraries}" PARENT_SCOPE)
endfunction()

# Adds an interface library for the C++ header of a FlatBuffers schema. `header` is the path by
# which code includes it; further arguments go to flatc, which runs on the host.
function(rt_flatbuffers target schema header)
  find_program(RT_FLATC flatc NO_CMAKE_FIND_ROOT_PATH)
  rt_require(RT_FLATC flatc)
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
            CMAKE_FIND_ROOT_PATH_BOTH)
  rt_require(RT_${folder}_INCLUDE_DIR ${header})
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
  rt_find_library(RT_DNNL dnnl)
  find_path(RT_DNNL_INCLUDE_DIR dnnl.hpp)
  rt_require(RT_DNNL_INCLUDE_DIR dnnl.hpp)
  add_library(rt_dnnl INTERFACE)
  target_link_libraries(rt_dnnl INTERFACE ${RT_DNNL})
  # A oneDNN from conda needs the C++ library beside it, which is newer than the compiler's.
  cmake_path(REPLACE_FILENAME RT_DNNL libstdc++.so OUTPUT_VARIABLE beside)
  if(EXISTS ${beside})
    target_link_libraries(rt_dnnl INTERFACE ${beside})
  endif()
  target_include_directories(rt_dnnl SYSTEM INTERFACE ${RT_DNNL_INCLUDE_DIR})
endfunction()
