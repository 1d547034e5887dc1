# rt.dll: the C API of every library in this build, for any compiler or language on Windows.

set(libraries rt_runtime rt_image)
set(headers rt.h rt_image.h)
if(TARGET rt_text)
  list(APPEND libraries rt_text)
  list(APPEND headers rt_text.h rt_encoder.h)
endif()
if(TARGET rt_audio)
  list(APPEND libraries rt_audio)
  list(APPEND headers rt_audio.h)
endif()

# The exports are the functions that the headers declare, so these need no __declspec.
set(exports "")
foreach(header IN LISTS headers)
  set(header ${PROJECT_SOURCE_DIR}/runtime/include/rt/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "\n[a-z][a-z0-9_ *]*[ *\n]rt_[a-z0-9_]+\\(" functions "${text}")
  list(TRANSFORM functions REPLACE "^.*[ *\n](rt_[a-z0-9_]+)\\($" "  \\1\n")
  string(APPEND exports ${functions})
endforeach()
set(RT_DLL_EXPORTS ${PROJECT_BINARY_DIR}/rt.def)
file(CONFIGURE OUTPUT ${RT_DLL_EXPORTS} CONTENT "LIBRARY rt.dll\nEXPORTS\n${exports}")

# The linker takes from the archives what the exports need.
add_library(rt_dll SHARED ${RT_DLL_EXPORTS})
add_library(rt::dll ALIAS rt_dll)
set_target_properties(rt_dll PROPERTIES EXPORT_NAME dll OUTPUT_NAME rt PREFIX "" IMPORT_PREFIX ""
                      IMPORT_SUFFIX .lib LINKER_LANGUAGE CXX)
target_include_directories(rt_dll INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>)
target_link_libraries(rt_dll PRIVATE ${libraries})
target_link_options(rt_dll PRIVATE -static)
