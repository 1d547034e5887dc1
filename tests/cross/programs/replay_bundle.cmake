# As CMAKE_PROJECT_rt_INCLUDE, this takes the emulator away from any preset's build, and adds the
# program replay_bundle for the file `bundle` in the build folder.
unset(CMAKE_CROSSCOMPILING_EMULATOR)

function(add_replay_bundle)
  add_executable(replay_bundle EXCLUDE_FROM_ALL ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/replay_bundle.cpp)
  rt_device_target(replay_bundle)
  rt_embed_file(replay_bundle bundle ${PROJECT_BINARY_DIR}/bundle)
  target_link_libraries(replay_bundle PRIVATE rt::rt $<TARGET_NAME_IF_EXISTS:rt::board>)
  # A quick link matters more than its size.
  target_link_options(replay_bundle PRIVATE -fno-lto LINKER:--gc-sections)
endfunction()
cmake_language(DEFER CALL add_replay_bundle)
