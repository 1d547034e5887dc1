# Linking rt::board makes a program for the QEMU machine that the toolchain file names.
add_library(rt_board OBJECT EXCLUDE_FROM_ALL startup.cpp)
add_library(rt::board ALIAS rt_board)
rt_device_target(rt_board)
target_compile_options(rt_board PRIVATE -fno-lto)
# Exceptions need a heap, and so does the guard of a local static, which may throw.
target_compile_options(rt_board INTERFACE -fno-exceptions -fno-threadsafe-statics)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/memory.ld)
list(TRANSFORM RT_BOARD_ADDRESSES PREPEND -Wl,--defsym= OUTPUT_VARIABLE addresses)
target_link_options(rt_board INTERFACE -nostartfiles --specs=nano.specs -flto-partition=one
                    ${addresses} -T${script})
set_target_properties(rt_board PROPERTIES INTERFACE_LINK_DEPENDS ${script})
