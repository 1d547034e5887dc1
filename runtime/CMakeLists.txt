find_package(Threads REQUIRED)

rt_sources(sources core ops platform/posix)
add_library(rt_runtime STATIC ${sources})
add_library(rt::rt ALIAS rt_runtime)
rt_device_target(rt_runtime)
target_include_directories(rt_runtime PUBLIC include)
target_link_libraries(rt_runtime PRIVATE rt_kernels rt_schema Threads::Threads)

add_subdirectory(io EXCLUDE_FROM_ALL)
if(RT_BUILD_TEXT)
  add_subdirectory(text)
endif()
