# A Cortex-M0+, which has no FPU.
set(CMAKE_SYSTEM_PROCESSOR cortex-m0plus)
set(core_flags "-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft")
# QEMU's only ARMv6-M machine, with more memory. Like the core, it faults on an unaligned access.
set(core_machine microbit -global nrf51-soc.flash-size=4194304 -global nrf51-soc.sram-size=4194304)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
