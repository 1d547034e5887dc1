# 64-bit RISC-V Linux. The baseline is RV64GC; vector kernels are chosen at run time. GCC 12 has no
# vector intrinsics, so Clang compiles, with the libraries of Debian's GCC.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR riscv64)

function(rt_require_program program package)
  find_program(rt_program ${program} NO_CACHE)
  if(NOT rt_program)
    message(FATAL_ERROR "librt cannot find ${program}. Install it (on Debian or Ubuntu: "
                        "apt-get install ${package}).")
  endif()
endfunction()

set(rt_clang 22)
if(DEFINED ENV{RT_CLANG_VERSION})
  set(rt_clang $ENV{RT_CLANG_VERSION})
endif()
rt_require_program(clang++-${rt_clang} clang-${rt_clang})
rt_require_program(ld.lld-${rt_clang} lld-${rt_clang})
rt_require_program(riscv64-linux-gnu-g++ g++-riscv64-linux-gnu)

set(CMAKE_C_COMPILER clang-${rt_clang})
set(CMAKE_CXX_COMPILER clang++-${rt_clang})
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET riscv64-linux-gnu)
  set(CMAKE_${language}_FLAGS_INIT -march=rv64gc)
endforeach()
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=256 -L /usr/riscv64-linux-gnu)
