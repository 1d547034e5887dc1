rt_find_headers(rt_xsimd_headers xsimd/xsimd.hpp)

rt_sources(sources . drivers)
add_library(rt_kernels STATIC ${sources})
rt_device_target(rt_kernels)

# Compiles the given folders for one instruction set, inside namespace rt::kernels::<isa>. Only
# these files get the set's flags, and they stay out of link-time optimization, so that no newer
# instruction can leak into code that every CPU runs. The objects go INTO a target, by default
# rt_kernels. The set borrows the files that match WITHOUT from another.
function(rt_kernel_set isa)
  cmake_parse_arguments(PARSE_ARGV 1 set "" "INTO;WITHOUT" "FOLDERS;FLAGS")
  if(NOT set_INTO)
    set(set_INTO rt_kernels)
  endif()
  if(generic IN_LIST set_FOLDERS AND set_INTO STREQUAL rt_kernels)
    set_property(GLOBAL APPEND PROPERTY RT_VECTOR_SETS ${isa})
  endif()
  rt_sources(sources ${set_FOLDERS})
  if(set_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "/(${set_WITHOUT})[.]cpp$")
  endif()
  if(set_INTO STREQUAL rt_kernels)
    # rt_embed_model() compiles the set's tables once more, with its macros but not its instructions.
    set(tables ${sources})
    list(FILTER tables INCLUDE REGEX "_table.cpp$")
    set(macros -DRT_ISA=${isa} ${set_FLAGS})
    list(FILTER macros INCLUDE REGEX "^-D")
    set_property(GLOBAL APPEND PROPERTY RT_KERNEL_SETS ${isa})
    set_property(GLOBAL PROPERTY RT_TABLES_OF_${isa} ${tables})
    set_property(GLOBAL PROPERTY RT_MACROS_OF_${isa} ${macros})
  endif()
  add_library(rt_kernels_${isa} OBJECT ${sources})
  rt_device_target(rt_kernels_${isa})
  target_compile_definitions(rt_kernels_${isa} PRIVATE RT_ISA=${isa})
  target_compile_options(rt_kernels_${isa} PRIVATE ${set_FLAGS} -fno-lto)
  if(RT_FUZZ)
    # Tracing every comparison of an inner loop is slow, and leads the fuzzer nowhere new.
    target_compile_options(rt_kernels_${isa} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  target_link_libraries(rt_kernels_${isa} PRIVATE rt_xsimd_headers)
  target_sources(${set_INTO} PRIVATE $<TARGET_OBJECTS:rt_kernels_${isa}>)
endfunction()

rt_kernel_set(scalar FOLDERS generic scalar FLAGS -DRT_SCALAR_SET)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL cortex-m4)
  # Scheduling before registers are allocated makes the inner loops spill.
  rt_kernel_set(dsp FOLDERS dsp FLAGS -O2 -fno-schedule-insns)
  target_compile_definitions(rt_kernels PRIVATE RT_DSP_SET)
elseif(RT_BUILD_TESTS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^arm" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  # ARMv7-A has the same instructions, and can run the kernel tests.
  add_library(rt_dsp_kernels STATIC)
  rt_kernel_set(dsp INTO rt_dsp_kernels FOLDERS dsp)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # A set's code takes its vector width from the compiler's macros, so the 256-bit sets turn off the
  # AVX-512 that an app's -march may have turned on.
  set(avx2 -mavx2 -mfma -mno-avx512f)
  # xsimd 14 insists on CD, which every CPU with the other four has.
  set(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512cd)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # Its own AVX-512 header sets these off (GCC bug 105593).
    list(APPEND avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  # Otherwise the speed of the inner loops moves by a few percent with the code around them.
  set_source_files_properties(x86/integer_gemm.cpp PROPERTIES
                              COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-falign-loops=64>)
  rt_kernel_set(avx2 FOLDERS generic x86 FLAGS ${avx2})
  rt_kernel_set(avx512 FOLDERS generic x86 FLAGS ${avx512})
  rt_kernel_set(avxvnni FOLDERS x86 FLAGS ${avx2} -mavxvnni -DRT_VNNI)
  rt_kernel_set(avx512vnni FOLDERS x86 FLAGS ${avx512} -mavx512vnni -DRT_VNNI)

  if(RT_BUILD_TESTS)
    # The VNNI sets once more, for the tests to run on a CPU that lacks the dot products.
    rt_find_headers(rt_simde_headers simde/x86/avx512/dpbusd.h)
    set(emulated -DRT_VNNI -fwrapv -include ${PROJECT_SOURCE_DIR}/tests/kernels/emulated_vnni.h)
    add_library(rt_emulated_kernels STATIC)
    rt_kernel_set(emulated_avxvnni INTO rt_emulated_kernels FOLDERS x86 FLAGS ${avx2} ${emulated})
    rt_kernel_set(emulated_avx512vnni INTO rt_emulated_kernels FOLDERS x86
                  FLAGS ${avx512} ${emulated})
  endif()
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm)" AND CMAKE_SYSTEM_NAME MATCHES "Linux|Android")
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
    # kernel_set.cpp tests the same macros, so the checks need all the flags that it gets.
    get_directory_property(options COMPILE_OPTIONS)
    list(FILTER options INCLUDE REGEX "^-m")
    list(JOIN options " " options)
    set(CMAKE_REQUIRED_FLAGS "${CMAKE_CXX_FLAGS_${build_type}} ${options}")
    unset(RT_HAS_NEON CACHE)
    unset(RT_HAS_FMA CACHE)
    check_cxx_symbol_exists(__ARM_NEON cstddef RT_HAS_NEON)
    check_cxx_symbol_exists(__ARM_FEATURE_FMA cstddef RT_HAS_FMA)
    if(RT_HAS_NEON AND RT_HAS_FMA)
      rt_kernel_set(neon FOLDERS generic arm)
    endif()
  endif()
endif()

get_property(vector_sets GLOBAL PROPERTY RT_VECTOR_SETS)
if(vector_sets STREQUAL scalar)
  target_compile_definitions(rt_kernels PRIVATE RT_NO_VECTORS)
endif()
