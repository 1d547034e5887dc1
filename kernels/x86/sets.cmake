if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  return()
endif()
rt_dispatch(x86)

# A set's code takes its vector width from the compiler's macros, so the 256-bit sets turn off the
# AVX-512 that an app's -march may have turned on.
set(avx2 -mavx2 -mfma -mno-avx512f)
# xsimd 14 insists on CD, which every CPU with the other four has.
set(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # Its own AVX-512 header sets these off (GCC bug 105593).
  list(APPEND avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
endif()
if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # There GCC aligns the stack only to 16 bytes, yet spills with aligned moves (GCC bug 54412).
  list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
  list(APPEND avx512 -Wa,-muse-unaligned-vector-move)
endif()
if(MINGW)
  target_sources(rt_kernels PRIVATE x86/mingw/fmaf.cpp)
  set_source_files_properties(x86/mingw/fmaf.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()
# Otherwise the speed of the inner loops moves by a few percent with the code around them.
set_source_files_properties(x86/integer_gemm.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-falign-loops=64>)
rt_kernel_set(avx2 FOLDERS generic x86 FLAGS ${avx2})
rt_kernel_set(avx512 FOLDERS generic x86 FLAGS ${avx512})
rt_kernel_set(avxvnni FOLDERS x86 FLAGS ${avx2} -mavxvnni -DRT_VNNI)
rt_kernel_set(avx512vnni FOLDERS x86 FLAGS ${avx512} -mavx512vnni -DRT_VNNI)

if(RT_BUILD_TESTS AND NOT WIN32)
  # The VNNI sets once more, for the tests to run on a CPU that lacks the dot products.
  rt_find_headers(rt_simde_headers simde/x86/avx512/dpbusd.h)
  set(emulated -DRT_VNNI -fwrapv -include ${PROJECT_SOURCE_DIR}/tests/kernels/emulated_vnni.h)
  add_library(rt_emulated_kernels STATIC)
  rt_kernel_set(emulated_avxvnni INTO rt_emulated_kernels FOLDERS x86 FLAGS ${avx2} ${emulated})
  rt_kernel_set(emulated_avx512vnni INTO rt_emulated_kernels FOLDERS x86
                FLAGS ${avx512} ${emulated})
endif()
