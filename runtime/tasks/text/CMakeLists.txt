rt_find_libraries(libraries pcre2-8 utf8proc)
if(NOT libraries)
  message(NOTICE "Building without rt::text and `rt generate`: they need libpcre2-8.a and "
                 "libutf8proc.a for the target, which `make board-libraries` fetches.")
  return()
endif()
rt_find_headers(rt_json_headers nlohmann/json.hpp)
rt_find_headers(rt_pcre2_headers pcre2.h)
rt_find_headers(rt_utf8proc_headers utf8proc.h)

rt_sources(sources . c)
add_library(rt_text STATIC ${sources})
rt_public_library(rt_text text)
rt_target(rt_text)
# These run once, on a few small objects, and compile much faster at -O1.
set_source_files_properties(read_pipeline.cpp read_stages.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:${RT_COLD_LEVEL}>)
target_compile_definitions(rt_text PRIVATE PCRE2_CODE_UNIT_WIDTH=8)
target_link_libraries(rt_text PUBLIC rt::rt PRIVATE rt_kernels)
# The installed package names the two libraries without the paths of this machine.
foreach(library rt_json_headers rt_pcre2_headers rt_utf8proc_headers ${libraries})
  target_link_libraries(rt_text PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()
target_link_libraries(rt_text PRIVATE $<INSTALL_INTERFACE:pcre2-8> $<INSTALL_INTERFACE:utf8proc>)
