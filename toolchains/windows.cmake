# 64-bit Windows on x86, with MinGW-w64. Newer kernels are chosen at run time.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-w64-mingw32)
# Debian keeps its zlib for Windows here.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH /usr/x86_64-w64-mingw32)
# Debian's other variant, -win32, has no std::mutex.
find_program(RT_MINGW x86_64-w64-mingw32-g++-posix)
if(NOT RT_MINGW)
  message(FATAL_ERROR "librt cannot find MinGW-w64. Install it (on Debian or Ubuntu: apt-get "
                      "install g++-mingw-w64-x86-64-posix).")
endif()
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# So that a program needs none of MinGW's DLLs beside it.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/windows/run.sh)
