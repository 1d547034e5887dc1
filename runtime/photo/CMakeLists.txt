# stb_image is compiled from its header, so that a cross build needs no library for its target.
rt_find_headers(rt_stb_headers stb/stb_image.h)

rt_sources(sources .)
add_library(rt_photo STATIC ${sources})
rt_cold_target(rt_photo)
target_link_libraries(rt_photo PUBLIC rt_io rt_image PRIVATE rt_stb_headers)
