if(NOT (CMAKE_SYSTEM_PROCESSOR STREQUAL riscv64 AND CMAKE_SYSTEM_NAME MATCHES "Linux|Android"))
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)
  message(WARNING "librt's RISC-V vector kernels need Clang 19 or later, so this build has only the "
                  "scalar set, which is many times slower. The preset riscv64 uses Clang.")
  return()
endif()

rt_dispatch(riscv)
# The integer kernels suit any length of register, and are compiled once. Those of generic/ have a
# fixed number of lanes, and each set fills a longer register with them.
set(folders generic riscv)
foreach(bits 128 256 512)
  rt_kernel_set(rvv${bits} FOLDERS ${folders}
                FLAGS -march=rv64gcv_zvl${bits}b -mtune=spacemit-x60
                      --include=kernels/riscv/simd_hooks.h)
  set(folders generic)
endforeach()
