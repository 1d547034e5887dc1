# A Cortex-M7. Its FPU need only have single precision.
set(CMAKE_SYSTEM_PROCESSOR cortex-m7)
set(core_flags "-mcpu=cortex-m7 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16")
set(core_machine mps2-an500)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
