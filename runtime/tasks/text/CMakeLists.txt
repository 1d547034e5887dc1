rt_find_libraries(libraries onig utf8proc)
if(NOT libraries)
  message(NOTICE "Building without rt::text and `rt generate`: they need libonig.a and "
                 "libutf8proc.a for the target, as docs/cross-compiling.md describes.")
  return()
endif()
rt_find_headers(rt_json_headers nlohmann/json.hpp)
rt_find_headers(rt_onig_headers oniguruma.h)
rt_find_headers(rt_utf8proc_headers utf8proc.h)

rt_sources(sources . c jinja)
add_library(rt_text STATIC ${sources})
rt_public_library(rt_text text)
rt_target(rt_text)
# These run once for a file or a prompt, and compile much faster at -O1.
rt_sources(interpreter jinja)
set_source_files_properties(read_pipeline.cpp read_stages.cpp ${interpreter} PROPERTIES
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:${RT_COLD_LEVEL}>)
target_link_libraries(rt_text PUBLIC rt::rt PRIVATE rt_kernels)
# The installed package names the two libraries without the paths of this machine.
foreach(library rt_json_headers rt_onig_headers rt_utf8proc_headers ${libraries})
  target_link_libraries(rt_text PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()
target_link_libraries(rt_text PRIVATE $<INSTALL_INTERFACE:onig> $<INSTALL_INTERFACE:utf8proc>)
if(WIN32)
  # The two libraries' headers would expect DLLs, and MinGW's would hide localtime_r().
  target_compile_definitions(rt_text PRIVATE ONIG_STATIC UTF8PROC_STATIC _POSIX_C_SOURCE=200809L)
endif()
