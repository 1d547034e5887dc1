# `rt export` carries the sources that it writes, so that it works wherever it is copied to.
set(root ${PROJECT_SOURCE_DIR})
get_target_property(planned rt_planner RT_PLANNED_FOLDERS)
list(TRANSFORM planned PREPEND kernels/)
set(patterns runtime/platform/platform.h)
foreach(folder runtime/core runtime/core/base runtime/core/c runtime/core/ops runtime/include/rt
               runtime/platform/bare schema kernels kernels/drivers kernels/generic kernels/scalar
               ${planned})
  list(APPEND patterns ${folder}/*.h ${folder}/*.cpp)
endforeach()
list(TRANSFORM patterns PREPEND ${root}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
# A microcontroller has no standard clock.
list(FILTER sources EXCLUDE REGEX "/run_timed[.]cpp$")
file(GLOB flatbuffers ${RT_flatbuffers_INCLUDE_DIR}/flatbuffers/*.h)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS template/*.in)
set(schema ${PROJECT_BINARY_DIR}/generated/schema/graph_generated.h)

# Each file goes by the path that it has below `base`, which is how it is included.
set(script "")
function(rt_bundle base)
  foreach(file IN LISTS ARGN)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${base} OUTPUT_VARIABLE name)
    string(REGEX REPLACE "^runtime/include/" "" name ${name})
    string(APPEND script "add([[${name}]] [[${file}]])\n")
  endforeach()
  set(script "${script}" PARENT_SCOPE)
endfunction()
rt_bundle(${root} ${sources})
rt_bundle(${RT_flatbuffers_INCLUDE_DIR} ${flatbuffers})
rt_bundle(${PROJECT_BINARY_DIR}/generated ${schema})
rt_bundle(${CMAKE_CURRENT_SOURCE_DIR} ${templates})
file(CONFIGURE OUTPUT files.cmake CONTENT "@script@" @ONLY)
add_custom_command(
  OUTPUT bundle.cpp
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/write_bundle.cmake
  DEPENDS write_bundle.cmake ${CMAKE_CURRENT_BINARY_DIR}/files.cmake ${sources} ${flatbuffers}
          ${templates} ${schema} rt_schema
  VERBATIM)

rt_sources(own .)
add_library(rt_export STATIC ${own} ${CMAKE_CURRENT_BINARY_DIR}/bundle.cpp)
rt_cold_target(rt_export)
target_link_libraries(rt_export PRIVATE rt_planner rt_io)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/bundle.cpp PROPERTIES COMPILE_OPTIONS -w)

target_link_libraries(rt_tool PRIVATE rt_export)
set_property(SOURCE ${root}/runtime/tool/main.cpp TARGET_DIRECTORY rt_tool
             APPEND PROPERTY COMPILE_DEFINITIONS RT_HAS_EXPORT)
