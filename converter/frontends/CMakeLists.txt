find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RT_ZIP REQUIRED IMPORTED_TARGET libzip)
rt_find_headers(rt_json_headers nlohmann/json.hpp)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(onnx_proto ${generated}/converter/frontends/onnx/onnx.pb)
add_custom_command(
  OUTPUT ${onnx_proto}.cc ${onnx_proto}.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${PROJECT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/onnx/onnx.proto
  DEPENDS onnx/onnx.proto)
set_source_files_properties(${onnx_proto}.cc PROPERTIES COMPILE_OPTIONS -w)

rt_flatbuffers(rt_tflite_schema tflite/tflite.fbs converter/frontends/tflite/tflite_generated.h
               --gen-object-api --reflect-names)
rt_flatbuffers(rt_tflite_metadata_schema tflite/metadata.fbs
               converter/frontends/tflite/metadata_generated.h)
# FlexBuffers, which hold the options of custom operators, are not header-only.
rt_find_library(RT_FLATBUFFERS_LIBRARY flatbuffers)
target_link_libraries(rt_tflite_schema INTERFACE ${RT_FLATBUFFERS_LIBRARY})

rt_sources(sources . ../lower hub onnx onnx/microsoft onnx/ops pt2 pt2/ops stablehlo
           stablehlo/ops tflite tflite/ops)
add_library(rt_frontends STATIC ${sources} ${onnx_proto}.cc)
rt_cold_target(rt_frontends)
rt_precompile(rt_frontends REUSE_FROM rt_ir)
target_link_libraries(rt_frontends PUBLIC rt_ir PRIVATE rt_io rt_tflite_schema protobuf::libprotobuf-lite)
target_link_libraries(rt_frontends PRIVATE PkgConfig::RT_ZIP rt_json_headers rt_tflite_metadata_schema)
