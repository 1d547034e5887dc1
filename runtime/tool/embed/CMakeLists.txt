# What works out, on the desktop, the needs and the memory of a model on a target.
add_library(rt_planner STATIC families.cpp memory.cpp needs.cpp)
rt_cold_target(rt_planner)
target_link_libraries(rt_planner PUBLIC rt_runtime rt_kernels rt_schema)

# A microcontroller's kernel folder registers itself by having a plan.cpp.
file(GLOB plans CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/plan.cpp)
set(rows "")
foreach(plan IN LISTS plans)
  cmake_path(GET plan PARENT_PATH folder)
  cmake_path(GET folder FILENAME isa)
  target_sources(rt_planner PRIVATE ${plan})
  set_source_files_properties(${plan} PROPERTIES COMPILE_DEFINITIONS RT_ISA=${isa})
  set_property(TARGET rt_planner APPEND PROPERTY RT_PLANNED_FOLDERS ${isa})
  string(APPEND rows "RT_PLAN(${isa})\n")
endforeach()
file(CONFIGURE OUTPUT rt-plans.h CONTENT "${rows}")
target_include_directories(rt_planner PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rt_describe describe.cpp)
rt_cold_target(rt_describe)
target_link_libraries(rt_describe PRIVATE rt_planner)
