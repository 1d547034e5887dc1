# Built only where its libraries are found.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_library(RT_SPEAK_ESPEAK espeak-ng)
find_library(RT_SPEAK_SNDFILE sndfile)
find_library(RT_SPEAK_UTF8PROC utf8proc)
if(NOT RT_SPEAK_ESPEAK OR NOT RT_SPEAK_SNDFILE OR NOT RT_SPEAK_UTF8PROC)
  return()
endif()

add_executable(speak main.cpp)
rt_cold_target(speak)
rt_find_headers(rt_espeak_headers espeak-ng/speak_lib.h)
rt_find_headers(rt_json_headers nlohmann/json.hpp)
rt_find_headers(rt_sndfile_headers sndfile.h)
rt_find_headers(rt_utf8proc_headers utf8proc.h)
target_link_libraries(speak PRIVATE rt::rt rt_espeak_headers rt_json_headers rt_sndfile_headers
                      rt_utf8proc_headers ${RT_SPEAK_ESPEAK} ${RT_SPEAK_SNDFILE} ${RT_SPEAK_UTF8PROC})
