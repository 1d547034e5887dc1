if(bare_metal OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm|ARM64)" OR
   NOT (CMAKE_SIZEOF_VOID_P EQUAL 8 OR CMAKE_SYSTEM_NAME MATCHES "Linux|Android"))
  return()
endif()

function(rt_neon_gcc_options options)
  set(neon $<STREQUAL:$<TARGET_PROPERTY:NAME>,rt_kernels_neon>)
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
               "$<$<AND:$<CXX_COMPILER_ID:GNU>,${neon}>:${options}>")
endfunction()
# These files order their operations for the in-order cores (see generic/bundle.h). GCC would take
# one vector through several of them, or move all loads of a step to its start and then spill.
set(long_formulas generic/attention.cpp generic/elementwise.cpp generic/float_products.cpp
                  generic/normalize.cpp)
rt_neon_gcc_options("-fno-schedule-insns;-fno-tree-ter;-fno-tree-reassoc"
                    ${long_formulas} generic/quantize.cpp)
rt_neon_gcc_options(-fno-schedule-insns2 ${long_formulas})
# It would also spend a register on the address of each vector.
rt_neon_gcc_options(-fno-ivopts generic/float_products.cpp)
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  rt_dispatch(arm)
  rt_kernel_set(neon FOLDERS generic arm)
  set(of_neon "blocks_quantize|integer_depthwise|winograd")
  rt_kernel_set(dotprod FOLDERS arm WITHOUT ${of_neon}
                FLAGS -march=armv8.2-a+dotprod -DRT_DOTPROD)
  rt_kernel_set(i8mm FOLDERS arm WITHOUT "${of_neon}|blocks_row|depthwise_[a-z0-9]*"
                FLAGS -march=armv8.2-a+dotprod+i8mm -DRT_I8MM)
  # Every AArch64 CPU has NEON, so the scalar set is there only to compare with.
  target_compile_options(rt_kernels_scalar PRIVATE $<$<CONFIG:Release>:-Os>)
  # The drivers named here have loops over elements or tiles. The others only steer, or
  # sort the few candidates of a detector.
  rt_sources(steering drivers)
  set(busy cast convolve copy depthwise_packed elementwise im2col integers pieces resample
           small_images)
  list(JOIN busy | busy)
  list(FILTER steering EXCLUDE REGEX "/(${busy})[.]cpp$")
  set_property(SOURCE ${steering} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  # These copy or compute in pieces of fixed lengths, which -O2 vectorizes too.
  set_property(SOURCE drivers/im2col.cpp drivers/small_images.cpp
               APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  # Plain integers are mostly sizes and indices, and -O3 would compile a loop for each function.
  set_property(SOURCE drivers/integers.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  rt_drop_unwind_tables(rt_kernels rt_kernels_scalar rt_kernels_neon rt_kernels_dotprod
                        rt_kernels_i8mm)
else()
  # On ARM, xsimd instantiates standard templates that the linker may share with other code. So
  # the whole build must have NEON and its fused multiply-add.
  include(CheckCXXSymbolExists)
  # The checks need all the flags that the kernels get.
  get_directory_property(options COMPILE_OPTIONS)
  list(FILTER options INCLUDE REGEX "^-m")
  list(JOIN options " " options)
  set(CMAKE_REQUIRED_FLAGS "${CMAKE_CXX_FLAGS_${build_type}} ${options}")
  unset(RT_HAS_NEON CACHE)
  unset(RT_HAS_FMA CACHE)
  check_cxx_symbol_exists(__ARM_NEON cstddef RT_HAS_NEON)
  check_cxx_symbol_exists(__ARM_FEATURE_FMA cstddef RT_HAS_FMA)
  if(RT_HAS_NEON AND RT_HAS_FMA)
    rt_dispatch(arm)
    rt_kernel_set(neon FOLDERS generic arm)
  endif()
endif()
