if(TARGET rt_sndfile)
  add_executable(find_speech find_speech/main.cpp)
  rt_cold_target(find_speech)
  target_link_libraries(find_speech PRIVATE rt::rt rt::audio rt_sndfile)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  find_library(RT_STB stb REQUIRED)
  rt_find_headers(rt_stb_headers stb/stb_image.h)

  add_executable(classify classify/main.c)
  rt_c_target(classify)
  target_link_libraries(classify PRIVATE rt::rt rt::image rt_stb_headers ${RT_STB})

  add_executable(find_faces find_faces/main.cpp)
  rt_cold_target(find_faces)
  target_link_libraries(find_faces PRIVATE rt::rt rt::image rt_stb_headers ${RT_STB})
endif()

if(TARGET rt::text)
  add_executable(semantic_search semantic_search/main.cpp)
  rt_target(semantic_search)
  target_link_libraries(semantic_search PRIVATE rt::rt rt::text)

  add_executable(chat chat/main.cpp)
  rt_target(chat)
  target_link_libraries(chat PRIVATE rt::rt rt::text)
endif()

add_subdirectory(firmware)
add_subdirectory(speak)
