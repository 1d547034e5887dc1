add_custom_target(fuzzers)

# Makes the program NAME_fuzzer from NAME_fuzzer.cpp and any further SOURCES. Without RT_FUZZ there
# is no libFuzzer to link, and the files are only known to the build, for clang-tidy.
function(rt_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES")
  set(target ${name}_fuzzer)
  if(RT_FUZZ)
    add_executable(${target} ${target}.cpp ${fuzzer_SOURCES})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${target}.cpp ${fuzzer_SOURCES})
  endif()
  rt_cold_target(${target})
  target_link_libraries(${target} PRIVATE ${fuzzer_LIBRARIES})
  add_dependencies(fuzzers ${target})
endfunction()

# For the fuzzers of the front ends.
add_library(rt_convert_file STATIC EXCLUDE_FROM_ALL convert_file.cpp)
rt_cold_target(rt_convert_file)
rt_precompile(rt_convert_file REUSE_FROM rt_ir)
target_link_libraries(rt_convert_file PUBLIC rt_converter)

rt_fuzzer(runtime SOURCES mutate_model.cpp repair_model.cpp LIBRARIES rt_runtime rt_kernels rt_schema)
# Its time goes into the mutations, which need neither coverage nor to be quick to compile.
set_source_files_properties(mutate_model.cpp repair_model.cpp runtime_fuzzer.cpp PROPERTIES COMPILE_OPTIONS
                            "-O1;$<$<BOOL:${RT_FUZZ}>:-fno-sanitize=fuzzer-no-link>")

# Imported targets are known only in the folder that found them.
find_package(Protobuf REQUIRED)
rt_fuzzer(onnx LIBRARIES rt_convert_file rt_frontends protobuf::libprotobuf-lite)
rt_fuzzer(tflite LIBRARIES rt_convert_file rt_frontends rt_tflite_schema)

find_package(PkgConfig REQUIRED)
pkg_check_modules(RT_ZIP REQUIRED IMPORTED_TARGET libzip)
rt_fuzzer(array LIBRARIES rt_converter rt_frontends PkgConfig::RT_ZIP)
if(TARGET rt::text)
  rt_fuzzer(tokenizer LIBRARIES rt::text rt_io rt_json_headers)
  rt_fuzzer(template LIBRARIES rt::text)
  # As for the runtime's.
  set_source_files_properties(tokenizer_fuzzer.cpp PROPERTIES COMPILE_OPTIONS
                              "-O1;$<$<BOOL:${RT_FUZZ}>:-fno-sanitize=fuzzer-no-link,undefined>")
endif()

add_library(rt_text_mutator STATIC EXCLUDE_FROM_ALL bundle.cpp text_mutator.cpp)
rt_cold_target(rt_text_mutator)
# The mutator is not under test, and runs several times faster without the instrumentation.
target_compile_options(rt_text_mutator PRIVATE -fno-sanitize=all)
rt_fuzzer(hub LIBRARIES rt_convert_file rt_text_mutator)
rt_fuzzer(pt2 LIBRARIES rt_convert_file rt_text_mutator PkgConfig::RT_ZIP)
rt_fuzzer(stablehlo LIBRARIES rt_convert_file rt_text_mutator)
