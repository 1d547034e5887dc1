rt_sources(sources .)
add_library(rt_image STATIC ${sources})
rt_device_target(rt_image)
