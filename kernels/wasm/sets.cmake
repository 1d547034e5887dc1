if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  return()
endif()
rt_dispatch(wasm)

set(vectors -msimd128 -include ${CMAKE_CURRENT_LIST_DIR}/simd.h)
rt_kernel_set(simd128 FOLDERS generic wasm WITHOUT "depthwise_lines|probes" FLAGS ${vectors})
set(of_simd128 "checksum|depthwise|exact_fma|interleave|panels|parts|reduce")
rt_kernel_set(relaxed FOLDERS generic wasm WITHOUT "depthwise_lines|${of_simd128}"
              FLAGS ${vectors} -mrelaxed-simd -DRT_LENDER=simd128)

# A host without relaxed SIMD refuses a whole module for one such instruction. A program that also
# links this target takes its list of sets, and the linker then drops the relaxed ones.
add_library(rt_plain_simd OBJECT kernel_set.cpp)
rt_device_target(rt_plain_simd)
target_compile_definitions(rt_plain_simd PRIVATE RT_PLAIN_SIMD)

# A page must download all of this. The scalar set is there only to compare with, and most of the
# time of the plain set's float kernels is that of their calls to exact_fma().
function(rt_release_options level)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release>:${level}>")
endfunction()
target_compile_options(rt_kernels PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(rt_kernels_scalar PRIVATE $<$<CONFIG:Release>:-Oz>)
target_compile_options(rt_kernels_simd128 PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(rt_kernels_relaxed PRIVATE $<$<CONFIG:Release>:-O2 -fno-unroll-loops>)
# At -Os a copy of some vectors becomes a memory.copy, for which a host calls out of the module.
rt_release_options("-O2;-fno-unroll-loops" wasm/depthwise.cpp wasm/epilogue.cpp wasm/integer_gemm.cpp)
# This sorts the few candidates of a detector.
rt_release_options(-Oz drivers/sorting.cpp)
