# WebAssembly with 128-bit SIMD, for WASI hosts, browsers and Node. Programs also use its exception
# handling; the core library does not.
set(CMAKE_SYSTEM_NAME WASI)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(CMAKE_LIBRARY_ARCHITECTURE wasm32-wasi)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR}/wasi)

set(llvm /usr/lib/llvm-22)
foreach(need clang-22=${llvm}/bin/clang++ lld-22=${llvm}/bin/wasm-ld llvm-22=${llvm}/bin/llvm-ar
             wasi-libc=/usr/lib/wasm32-wasi/libc.a
             libc++-22-dev-wasm32=${llvm}/lib/wasm32-wasi/libc++.a
             libc++abi-22-dev-wasm32=${llvm}/lib/wasm32-wasi/libc++abi.a
             libclang-rt-22-dev-wasm32=${llvm}/lib/clang/22/lib/wasi)
  string(REGEX MATCH "(.*)=(.*)" need ${need})
  if(NOT EXISTS ${CMAKE_MATCH_2})
    message(FATAL_ERROR "librt cannot find ${CMAKE_MATCH_2}. Install it (on Debian or Ubuntu: "
                        "apt-get install ${CMAKE_MATCH_1}).")
  endif()
endforeach()

set(CMAKE_C_COMPILER ${llvm}/bin/clang)
set(CMAKE_CXX_COMPILER ${llvm}/bin/clang++)
# Clang warns that the name is old, but Debian keeps its libraries under it. Left to itself, it
# would also search the host's /usr/include.
set(flags "--target=wasm32-wasi -Wno-deprecated -nostdlibinc -idirafter /usr/include/wasm32-wasi")
string(APPEND flags " -msimd128 -D_WASI_EMULATED_SIGNAL")
set(CMAKE_C_FLAGS_INIT "${flags}")
set(CMAKE_CXX_FLAGS_INIT "${flags} -isystem ${CMAKE_CURRENT_LIST_DIR}/wasi/include \
-isystem ${llvm}/include/wasm32-wasi/c++/v1 -fwasm-exceptions -mllvm -wasm-use-legacy-eh=false")
# The stack lies below the data, so that it traps when it overflows.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wno-unused-command-line-argument -L${llvm}/lib/wasm32-wasi \
-Wl,--stack-first,-z,stack-size=8388608,--max-memory=4294967296,--strip-debug")
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# A C++ program cannot link without the library in wasi/.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_CROSSCOMPILING_EMULATOR python3 ${CMAKE_CURRENT_LIST_DIR}/wasi/run.py)
