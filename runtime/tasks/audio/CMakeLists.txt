rt_find_libraries(libraries samplerate)
if(NOT libraries OR NOT TARGET rt_text)
  message(NOTICE "Building without rt::audio and `rt transcribe`: they need rt::text and "
                 "libsamplerate.a for the target, as docs/cross-compiling.md describes.")
  return()
endif()
rt_find_headers(rt_samplerate_headers samplerate.h)

rt_sources(sources .)
add_library(rt_audio STATIC ${sources})
rt_public_library(rt_audio audio)
rt_target(rt_audio)
# It runs once for a model, and compiles much faster at -O1.
set_source_files_properties(settings.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:${RT_COLD_LEVEL}>)
target_link_libraries(rt_audio PUBLIC rt::rt PRIVATE rt_text rt_kernels)
# The installed package names the library without the path of this machine.
foreach(library rt_json_headers rt_samplerate_headers ${libraries})
  target_link_libraries(rt_audio PRIVATE $<BUILD_INTERFACE:${library}>)
endforeach()
target_link_libraries(rt_audio PRIVATE $<INSTALL_INTERFACE:samplerate>)
