# What Debian's libc++ for WASI leaves out and librt's programs use: exceptions and files.
rt_sources(sources .)
add_library(rt_wasi_support STATIC ${sources})
rt_cold_target(rt_wasi_support)
target_link_libraries(rt_wasi_support INTERFACE wasi-emulated-signal c-printscan-long-double)
# Nothing in a program refers to these before libc++ has offered its own.
foreach(symbol rt_enter_working_directory _Znwm)
  target_link_options(rt_wasi_support INTERFACE LINKER:--undefined=${symbol})
endforeach()
