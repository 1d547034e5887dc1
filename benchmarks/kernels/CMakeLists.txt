add_executable(product_benchmark product_benchmark.cpp)
rt_target(product_benchmark)
find_package(OpenMP REQUIRED)
target_link_libraries(product_benchmark PRIVATE rt_kernels rt_dnnl OpenMP::OpenMP_CXX)
