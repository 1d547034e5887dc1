# A Cortex-M4 with its FPU.
set(CMAKE_SYSTEM_PROCESSOR cortex-m4)
set(core_flags "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16")
set(core_machine mps2-an386)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
