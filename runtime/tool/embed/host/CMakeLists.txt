# rt_describe for the machine that runs a cross build. It only plans, so its runtime has the scalar
# set alone and no operating system, and is not optimized, which is quickest to compile.
cmake_minimum_required(VERSION 3.22)
project(rt_host LANGUAGES CXX)
get_filename_component(PROJECT_SOURCE_DIR ../../../.. ABSOLUTE)
set(root ${PROJECT_SOURCE_DIR})

set(CMAKE_BUILD_TYPE Debug)
set(CMAKE_CXX_FLAGS_DEBUG -O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY_DEBUG ${PROJECT_BINARY_DIR}/bin)
include(${root}/cmake/targets.cmake)
include(${root}/cmake/dependencies.cmake)
add_compile_options(-w)
add_subdirectory(${root}/schema schema)

rt_sources(sources ${root}/kernels ${root}/kernels/drivers ${root}/kernels/generic
           ${root}/kernels/scalar)
add_library(rt_kernels STATIC ${sources})
rt_device_target(rt_kernels)
target_compile_definitions(rt_kernels PRIVATE RT_EVERY_ROUTE RT_ISA=scalar RT_SCALAR_SET
                                              RT_SETS="kernels/scalar/sets.h")

rt_sources(sources ${root}/runtime/core ${root}/runtime/core/base ${root}/runtime/core/ops
           ${root}/runtime/platform/bare)
list(FILTER sources EXCLUDE REGEX "/(version|session|session_impl)[.]cpp$")
add_library(rt_runtime STATIC ${sources})
rt_device_target(rt_runtime)
rt_precompile(rt_runtime PRIVATE <runtime/core/ops/operator.h>)
target_include_directories(rt_runtime PUBLIC ${root}/runtime/include)
target_link_libraries(rt_runtime PRIVATE rt_kernels rt_schema)

add_subdirectory(.. embed)
