if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL wasm32)
  return()
endif()
rt_dispatch(wasm)

set(vectors -msimd128 -include ${CMAKE_CURRENT_LIST_DIR}/simd.h)
set(replaced "depthwise_lines|float_products")
rt_kernel_set(simd128 FOLDERS generic wasm WITHOUT "${replaced}|probes" FLAGS ${vectors})
set(of_simd128 "checksum|depthwise|exact_fma|interleave|panels|parts|reduce")
rt_kernel_set(relaxed FOLDERS generic wasm WITHOUT "${replaced}|${of_simd128}"
              FLAGS ${vectors} -mrelaxed-simd -DRT_LENDER=simd128)

# A program that links such a target takes its list of sets, and the linker drops the others.
function(rt_shorter_list target macro)
  add_library(${target} OBJECT kernel_set.cpp)
  rt_device_target(${target})
  target_compile_definitions(${target} PRIVATE ${macro})
endfunction()
# A host without relaxed SIMD refuses a whole module for one such instruction.
rt_shorter_list(rt_plain_simd RT_PLAIN_SIMD)
# Every host runs simd128, so the scalar set is there only to compare with.
rt_shorter_list(rt_without_scalar RT_WITHOUT_SCALAR)

# A page must download all of this. Most of the time of the plain set's float kernels is that of
# their calls to exact_fma().
function(rt_release_options level)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release>:${level}>")
endfunction()
target_compile_options(rt_kernels PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(rt_kernels_scalar PRIVATE $<$<CONFIG:Release>:-Oz>)
target_compile_options(rt_kernels_simd128 PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(rt_kernels_relaxed PRIVATE $<$<CONFIG:Release>:-O2 -fno-unroll-loops>)
# At -Os a copy of some vectors becomes a memory.copy, for which a host calls out of the module.
rt_release_options("-O2;-fno-unroll-loops" wasm/depthwise.cpp wasm/epilogue.cpp wasm/floats.cpp
                   wasm/integer_gemm.cpp)
# This sorts the few candidates of a detector.
rt_release_options(-Oz drivers/sorting.cpp)
