find_package(fmt REQUIRED)
rt_find_dnnl()
rt_find_library(RT_YAML yaml-cpp)
rt_find_library(RT_CSV csv)

rt_sources(sources ir)
add_library(rt_ir STATIC ${sources} limits.cpp)
rt_cold_target(rt_ir)
rt_precompile(rt_ir PRIVATE <algorithm> <cmath> <filesystem> <functional> <numeric> <set> <sstream>
              <fmt/format.h> <converter/error.h> <converter/ir/graph.h>)
# As for rt_io; a precompiled header serves only files that have the same definitions.
target_compile_definitions(rt_ir PUBLIC _FILE_OFFSET_BITS=64)
target_link_libraries(rt_ir PUBLIC rt_runtime rt_kernels rt_schema fmt::fmt)

add_subdirectory(frontends)

rt_sources(sources images labels measure passes quantize report samples targets tasks text writer)
add_library(rt_converter STATIC ${sources} convert.cpp)
rt_cold_target(rt_converter)
rt_precompile(rt_converter REUSE_FROM rt_ir)
# These go over every weight many times, and need the compiler's vectors.
set_source_files_properties(
  quantize/error_feedback.cpp quantize/matrices.cpp quantize/round_weights.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math")
target_link_libraries(rt_converter PUBLIC rt_ir rt_io rt_image PRIVATE rt_photo rt_frontends rt_dnnl)
target_link_libraries(rt_converter PRIVATE rt_audio rt_sound rt_text rt_json_headers ${RT_YAML} ${RT_CSV})
# These go over every activation of every sample, or over every weight in every trial.
set_source_files_properties(
  measure/output_error.cpp quantize/channel_statistics.cpp quantize/histogram.cpp quantize/moments.cpp
  writer/weights.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

rt_find_headers(rt_cli11_headers CLI/CLI.hpp)
rt_sources(sources tool)
add_executable(convert ${sources})
rt_cold_target(convert)
target_link_libraries(convert PRIVATE rt_converter rt_cli11_headers)
