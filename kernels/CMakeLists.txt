rt_find_headers(rt_xsimd_headers xsimd/xsimd.hpp)

rt_sources(sources . drivers)
add_library(rt_kernels STATIC ${sources})
rt_device_target(rt_kernels)

# Compiles the given folders for one instruction set, inside namespace rt::kernels::<isa>. Only
# these files get the set's flags, and they stay out of link-time optimization, so that no newer
# instruction can leak into code that every CPU runs.
function(rt_kernel_set isa)
  cmake_parse_arguments(PARSE_ARGV 1 set "" "" "FOLDERS;FLAGS")
  rt_sources(sources ${set_FOLDERS})
  add_library(rt_kernels_${isa} OBJECT ${sources})
  rt_device_target(rt_kernels_${isa})
  target_compile_definitions(rt_kernels_${isa} PRIVATE RT_ISA=${isa})
  target_compile_options(rt_kernels_${isa} PRIVATE ${set_FLAGS} -fno-lto)
  target_link_libraries(rt_kernels_${isa} PRIVATE rt_xsimd_headers)
  target_sources(rt_kernels PRIVATE $<TARGET_OBJECTS:rt_kernels_${isa}>)
endfunction()

rt_kernel_set(scalar FOLDERS generic scalar FLAGS -DRT_SCALAR_SET)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  rt_kernel_set(avx2 FOLDERS generic avx2 FLAGS -mavx2 -mfma)
endif()
