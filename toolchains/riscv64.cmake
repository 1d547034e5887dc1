# 64-bit RISC-V Linux. The baseline is RV64GC; vector kernels are chosen at run time. GCC 12 has no
# vector intrinsics, so Clang compiles, with the libraries of Debian's GCC.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR riscv64)

set(version 22)
if(DEFINED ENV{RT_CLANG_VERSION})
  set(version $ENV{RT_CLANG_VERSION})
endif()
foreach(need clang++-${version}=clang-${version} ld.lld-${version}=lld-${version}
             riscv64-linux-gnu-g++=g++-riscv64-linux-gnu)
  string(REGEX MATCH "(.*)=(.*)" need ${need})
  unset(found)
  find_program(found ${CMAKE_MATCH_1} NO_CACHE)
  if(NOT found)
    message(FATAL_ERROR "librt cannot find ${CMAKE_MATCH_1}. Install it (on Debian or Ubuntu: "
                        "apt-get install ${CMAKE_MATCH_2}).")
  endif()
endforeach()

set(CMAKE_C_COMPILER clang-${version})
set(CMAKE_CXX_COMPILER clang++-${version})
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_TARGET riscv64-linux-gnu)
  set(CMAKE_${language}_FLAGS_INIT -march=rv64gc)
endforeach()
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=256 -L /usr/riscv64-linux-gnu)
