if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  return()
endif()
rt_dispatch(wasm)

set(vectors -msimd128 -include ${CMAKE_CURRENT_LIST_DIR}/simd.h)
rt_kernel_set(simd128 FOLDERS generic wasm WITHOUT "depthwise_lines|probes" FLAGS ${vectors})
rt_kernel_set(relaxed FOLDERS generic wasm WITHOUT "depthwise_lines|exact_fma|parts"
              FLAGS ${vectors} -mrelaxed-simd)

# A host without relaxed SIMD refuses a whole module for one such instruction. A program that also
# links this target takes its list of sets, and the linker then drops the relaxed ones.
add_library(rt_plain_simd OBJECT kernel_set.cpp)
rt_device_target(rt_plain_simd)
target_compile_definitions(rt_plain_simd PRIVATE RT_PLAIN_SIMD)

# A page must download all of this. The scalar set is there only to compare with, and the time of
# the plain set's float kernels is that of their calls to exact_fma().
target_compile_options(rt_kernels_scalar PRIVATE $<$<CONFIG:Release>:-Oz>)
target_compile_options(rt_kernels_simd128 PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(rt_kernels_relaxed PRIVATE $<$<CONFIG:Release>:-O2 -fno-unroll-loops>)
target_compile_options(rt_kernels PRIVATE $<$<CONFIG:Release>:-Os>)
