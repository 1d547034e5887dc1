# CMake knows this system itself only from release 3.31.
set(WASI ON)
set(CMAKE_EXECUTABLE_SUFFIX .wasm)
set_property(GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS OFF)
