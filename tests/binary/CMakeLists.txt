# Checks on the machine code itself.

set(check_symbols ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.sh ${CMAKE_NM})

# Each set with flags for newer instructions is compiled once more without optimization, because
# inlining hides a shared function only until another compiler or level decides otherwise.
get_directory_property(sets DIRECTORY ${PROJECT_SOURCE_DIR}/kernels BUILDSYSTEM_TARGETS)
list(FILTER sets INCLUDE REGEX "^rt_kernels_")
list(FILTER sets EXCLUDE REGEX "emulated")
foreach(set IN LISTS sets)
  get_target_property(options ${set} COMPILE_OPTIONS)
  if(NOT options MATCHES "(^|;)-m")
    continue()
  endif()
  string(REPLACE rt_kernels_ "" isa ${set})
  set(probe rt_unoptimized_${isa})
  add_library(${probe} OBJECT)
  set_target_properties(${probe} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  foreach(property SOURCES COMPILE_DEFINITIONS COMPILE_FEATURES INCLUDE_DIRECTORIES LINK_LIBRARIES)
    get_target_property(value ${set} ${property})
    set_property(TARGET ${probe} PROPERTY ${property} ${value})
  endforeach()
  target_compile_options(${probe} PRIVATE ${options} -O0)
  add_test(NAME ${isa}_shares_no_symbol COMMAND_EXPAND_LISTS
           COMMAND ${check_symbols} ${isa} $<TARGET_OBJECTS:${set}> $<TARGET_OBJECTS:${probe}>)
endforeach()

add_library(rt_planted OBJECT planted.cpp)
rt_device_target(rt_planted)
target_compile_options(rt_planted PRIVATE -O0)
foreach(test planted_symbols_fail planted_symbols_are_named)
  add_test(NAME ${test} COMMAND ${check_symbols} planted $<TARGET_OBJECTS:rt_planted>)
endforeach()
set_tests_properties(planted_symbols_fail PROPERTIES WILL_FAIL ON)
set_tests_properties(planted_symbols_are_named PROPERTIES
                     PASS_REGULAR_EXPRESSION "std::(__1::)?min.*may share.*runs on every CPU")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_BUILD_TYPE STREQUAL Release)
  add_executable(whole_library empty.cpp)
  rt_device_target(whole_library)
  target_link_libraries(whole_library PRIVATE -Wl,--whole-archive
                        $<TARGET_FILE:rt_runtime> $<TARGET_FILE:rt_kernels>
                        -Wl,--no-whole-archive rt::rt)
  add_test(NAME code_size
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_size.sh $<TARGET_FILE:whole_library> 600000)
endif()
