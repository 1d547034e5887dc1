# A Cortex-M33 with its FPU and the DSP extension.
set(CMAKE_SYSTEM_PROCESSOR cortex-m33)
set(core_flags "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard")
set(core_machine mps2-an505)
set(RT_BOARD_ADDRESSES boot_origin=0x10000000 ram_origin=0x38000000)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
