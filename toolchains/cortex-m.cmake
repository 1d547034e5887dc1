# What the Cortex-M toolchain files share. Each sets `core_flags`, and `core_machine` to the QEMU
# machine that runs its programs. Debian's packages are gcc-arm-none-eabi and
# libstdc++-arm-none-eabi-newlib.
set(CMAKE_SYSTEM_NAME Generic)
find_program(RT_CORTEX_M_COMPILER arm-none-eabi-g++)
if(NOT RT_CORTEX_M_COMPILER)
  message(FATAL_ERROR "librt cannot find arm-none-eabi-g++. Install it (on Debian or Ubuntu: apt-get "
                      "install gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib), or add it to PATH.")
endif()
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_CXX_FLAGS_INIT ${core_flags})
# A program cannot link until it has a board.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-system-arm -machine ${core_machine} -display none
    -monitor none -serial none -semihosting -kernel)
