# Prints the settings of the Cortex-M toolchain file `toolchain`, a line for each.
include(${toolchain})
foreach(variable CMAKE_CXX_FLAGS_INIT RT_BOARD_ADDRESSES CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN ${variable} " " words)
  message(STATUS "${words}")
endforeach()
