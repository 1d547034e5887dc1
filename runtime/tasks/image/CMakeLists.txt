rt_sources(sources .)
add_library(rt_image STATIC ${sources})
rt_public_library(rt_image image)
rt_device_target(rt_image)
target_link_libraries(rt_image PUBLIC rt_runtime)
# The loops are written for the compiler to vectorize, which GCC would otherwise do only at -O3.
target_compile_options(rt_image PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-ftree-vectorize;-fvect-cost-model=dynamic>")
