# Linking rt::board makes a program for QEMU's mps2-an386.
add_library(rt_board OBJECT EXCLUDE_FROM_ALL startup.cpp)
add_library(rt::board ALIAS rt_board)
rt_device_target(rt_board)
target_compile_options(rt_board PRIVATE -fno-lto)
# Exceptions need a heap, and so does the guard of a local static, which may throw.
target_compile_options(rt_board INTERFACE -fno-exceptions -fno-threadsafe-statics)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/memory.ld)
target_link_options(rt_board INTERFACE -nostartfiles --specs=nano.specs -flto-partition=one
                    -T${script})
set_target_properties(rt_board PROPERTIES INTERFACE_LINK_DEPENDS ${script})
