find_package(fmt REQUIRED)

rt_sources(sources ir)
add_library(rt_ir STATIC ${sources})
rt_cold_target(rt_ir)
target_link_libraries(rt_ir PUBLIC rt_runtime rt_kernels rt_schema fmt::fmt)

add_subdirectory(frontends)
