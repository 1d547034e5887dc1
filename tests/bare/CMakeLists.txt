# The test programs of a microcontroller. tests/cross/test_cores.py builds and runs them.
function(rt_board_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  rt_target(${name})
  target_link_libraries(${name} PRIVATE rt::rt rt::board)
  # Each runs only once, so a quick build matters more than its size.
  target_compile_options(${name} PRIVATE -O1 -fno-lto)
  target_link_options(${name} PRIVATE -fno-lto LINKER:--gc-sections)
endfunction()

rt_board_program(load_unaligned load_unaligned.cpp)

rt_board_program(replay_recordings replay_recordings.cpp)
if(EXISTS "${RT_RECORDINGS}")
  rt_embed_file(replay_recordings recordings ${RT_RECORDINGS})
endif()

# Only this board has the memory for the kernel suite. The dsp set passes it on ARMv7-A.
if(RT_BUILD_TESTS AND mps3-an547 IN_LIST CMAKE_CROSSCOMPILING_EMULATOR)
  rt_find_headers(rt_doctest_headers doctest/doctest.h)
  rt_sources(sources ../kernels ../support ../support/bare)
  rt_board_program(kernel_tests ${sources})
  target_link_libraries(kernel_tests PRIVATE rt_kernels rt_doctest_headers)
  target_link_options(kernel_tests PRIVATE --specs=nosys.specs -u _printf_float)
  foreach(option SUPER_FAST_ASSERTS NO_EXCEPTIONS_BUT_WITH_ALL_ASSERTS NO_MULTITHREADING
                 NO_POSIX_SIGNALS COLORS_NONE)
    target_compile_definitions(kernel_tests PRIVATE DOCTEST_CONFIG_${option})
  endforeach()
  # newlib has M_PI and its like only on request.
  target_compile_definitions(kernel_tests PRIVATE _DEFAULT_SOURCE)
  # It throws when memory runs out, which here ends the program.
  set_source_files_properties(../support/guarded.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
endif()
