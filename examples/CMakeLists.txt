if(TARGET rt::text)
  add_executable(semantic_search semantic_search/main.cpp)
  rt_target(semantic_search)
  target_link_libraries(semantic_search PRIVATE rt::rt rt::text)

  add_executable(chat chat/main.cpp)
  rt_target(chat)
  target_link_libraries(chat PRIVATE rt::rt rt::text)
endif()

add_subdirectory(firmware)
