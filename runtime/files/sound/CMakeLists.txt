set(names sndfile)
if(CMAKE_CROSSCOMPILING)
  # An archive does not bring its codecs with it.
  list(APPEND names FLAC vorbisenc vorbis opus ogg mpg123 mp3lame)
endif()
rt_find_libraries(libraries ${names})
if(NOT libraries)
  message(NOTICE "Building without `rt transcribe`: it needs libsndfile.a and its codecs for the "
                 "target, as docs/cross-compiling.md describes.")
  return()
endif()
rt_find_headers(rt_sndfile_headers sndfile.h)
add_library(rt_sndfile INTERFACE)
target_link_libraries(rt_sndfile INTERFACE rt_sndfile_headers ${libraries})

rt_sources(sources .)
add_library(rt_sound STATIC EXCLUDE_FROM_ALL ${sources})
rt_cold_target(rt_sound)
target_link_libraries(rt_sound PUBLIC rt_io PRIVATE rt_sndfile)
