rt_sources(sources core core/base core/c core/ops platform/${RT_PLATFORM})
set(thread_header runtime/platform/${RT_PLATFORM}/thread.h)
if(EXISTS ${PROJECT_SOURCE_DIR}/${thread_header})
  rt_sources(threading platform/threads)
  list(APPEND sources ${threading})
  set_source_files_properties(${threading} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_DEFINITIONS RT_THREAD_HEADER="${thread_header}")
endif()
if(RT_PLATFORM STREQUAL posix)
  find_package(Threads REQUIRED)
  set(threads Threads::Threads)
  # On 32 bits, fstat() otherwise fails for any file whose inode number or size needs 64.
  set_source_files_properties(platform/posix/memory.cpp PROPERTIES
                              COMPILE_DEFINITIONS _FILE_OFFSET_BITS=64 SKIP_PRECOMPILE_HEADERS ON)
endif()
set_source_files_properties(core/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS RT_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
add_library(rt_runtime STATIC ${sources})
rt_public_library(rt_runtime rt)
rt_device_target(rt_runtime)
if(bare_metal)
  target_compile_definitions(rt_runtime PRIVATE RT_BARE_METAL)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|wasm32)$")
  # It checks and steers, and leaves the arithmetic to kernels/. Both targets have a limit on size.
  target_compile_options(rt_runtime PRIVATE $<$<CONFIG:Release>:-Os>)
  # These go through every element of an input or an output, or every operand of a step.
  set_source_files_properties(core/input_range.cpp core/nans.cpp PROPERTIES
                              COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)
  set_source_files_properties(core/step.cpp PROPERTIES
                              COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
  rt_drop_unwind_tables(rt_runtime)
  # An Observer may throw through these.
  set_source_files_properties(core/session.cpp core/session_impl.cpp PROPERTIES
                              COMPILE_OPTIONS -fasynchronous-unwind-tables SKIP_PRECOMPILE_HEADERS ON)
endif()
rt_precompile(rt_runtime PRIVATE <runtime/core/ops/operator.h>)
set(system "")
if(NOT PROJECT_IS_TOP_LEVEL)
  set(system SYSTEM)  # As for an installed librt, the app's warnings leave these headers alone.
endif()
target_include_directories(rt_runtime ${system} PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(rt_runtime PRIVATE rt_kernels $<BUILD_INTERFACE:rt_schema> ${threads})
foreach(library IN LISTS RT_CXX_LIBRARIES)
  target_link_libraries(rt_runtime INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
endforeach()

add_subdirectory(tasks/image EXCLUDE_FROM_ALL)
add_subdirectory(files EXCLUDE_FROM_ALL)
if(RT_BUILD_TEXT)
  add_subdirectory(tasks/text)
endif()
if(RT_BUILD_AUDIO)
  add_subdirectory(tasks/audio)
endif()
if(TARGET rt::audio AND (RT_BUILD_TOOL OR RT_BUILD_CONVERTER OR RT_BUILD_EXAMPLES))
  add_subdirectory(files/sound)
endif()
if(RT_BUILD_TOOL OR RT_BUILD_CONVERTER)
  add_subdirectory(files/photo)
endif()
if(RT_BUILD_TOOL)
  add_subdirectory(tool)
endif()
