rt_suits_microcontroller(suits dsp)
if(suits)
  # Scheduling before registers are allocated makes the inner loops spill.
  rt_kernel_set(dsp FOLDERS dsp FLAGS -O2 -fno-schedule-insns)
  rt_dispatch(dsp)
elseif(RT_BUILD_TESTS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^arm" AND CMAKE_SIZEOF_VOID_P EQUAL 4)
  # ARMv7-A has the same instructions, and can run the kernel tests.
  add_library(rt_dsp_kernels STATIC)
  rt_kernel_set(dsp INTO rt_dsp_kernels FOLDERS dsp)
endif()
