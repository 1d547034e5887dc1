# Links programs statically with musl. Debian has no C++ library for musl, so the code is still
# compiled for glibc: the objects are those of the plain board preset. musl follows glibc's binary
# interface in most things, and glibc_abi.cpp supplies the rest. checked_symbols.txt lists what has
# been compared between the two.
file(GLOB musl ${RT_CACHE}/musl/${CMAKE_SYSTEM_PROCESSOR}/usr/lib/*-musl*)
if(NOT EXISTS "${musl}/libc.a")
  message(FATAL_ERROR "librt cannot find Debian's musl-dev for ${CMAKE_SYSTEM_PROCESSOR} in "
                      "${RT_CACHE}/musl. `make musl` unpacks it there, for AArch64 and ARMv7.")
endif()

add_library(rt_musl STATIC glibc_abi.cpp)
rt_device_target(rt_musl)
target_link_options(rt_musl INTERFACE
  -static -B${musl} -L${musl}
  # The C++ library comes after this archive on the command line, too late to pull it in.
  LINKER:--undefined=__libc_single_threaded
  LINKER:--wrap=__newlocale,--wrap=__duplocale,--wrap=__freelocale,--wrap=sysconf
  LINKER:--eh-frame-hdr,--gc-sections
  # musl gives each thread this much stack, and otherwise only 128 KB. It is glibc's usual size.
  LINKER:-z,stack-size=8388608
  # It tells the tests who takes what from the C library.
  LINKER:--cref,-Map=$<TARGET_PROPERTY:NAME>.map)
# Offsets always have 64 bits in musl, so its plain functions are glibc's large-file ones.
foreach(name fcntl fopen fseeko fstat ftello ftruncate lseek lstat mmap open openat pread readdir
             stat)
  target_link_options(rt_musl INTERFACE LINKER:--undefined=${name},--defsym=${name}64=${name})
endforeach()
