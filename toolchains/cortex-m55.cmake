# A Cortex-M55 with Helium for integers and floats.
set(CMAKE_SYSTEM_PROCESSOR cortex-m55)
set(core_flags "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard")
set(core_machine mps3-an547)
# The board starts from a memory of 512 KB, so the program goes into its QSPI flash.
set(RT_BOARD_ADDRESSES flash_origin=0x28000000 ram_origin=0x21000000)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
