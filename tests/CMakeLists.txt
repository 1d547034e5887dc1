rt_find_headers(rt_doctest_headers doctest/doctest.h)

rt_sources(sources support)
rt_platform_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/support pages.cpp)
add_library(rt_test_support STATIC ${sources})
rt_target(rt_test_support)
target_link_libraries(rt_test_support PUBLIC rt_doctest_headers)
target_compile_definitions(rt_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Makes one doctest program from the .cpp files of some folders. Tests compile at -O1, which is
# several times quicker; the code under test keeps the build's own level.
function(rt_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "FOLDERS;LIBRARIES")
  rt_sources(sources ${test_FOLDERS})
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE rt_test_support ${test_LIBRARIES})
  if(test_LIBRARIES MATCHES "rt_(ir|frontends|converter|graph_support|operator_examples)")
    rt_cold_target(${name})
    rt_precompile(${name} REUSE_FROM rt_ir)
  else()
    rt_target(${name})
    target_compile_options(${name} PRIVATE -O1)
  endif()
  add_test(NAME ${name} COMMAND ${name})
endfunction()

rt_test(kernel_tests FOLDERS kernels
        LIBRARIES rt_kernels $<TARGET_NAME_IF_EXISTS:rt_emulated_kernels>
                  $<TARGET_NAME_IF_EXISTS:rt_dsp_kernels>)

if(NOT CMAKE_CROSSCOMPILING)
  rt_find_dnnl()
  rt_test(oracle_tests FOLDERS kernels/oracle LIBRARIES rt_kernels rt_dnnl)
endif()

rt_test(io_tests FOLDERS io LIBRARIES rt_io)
rt_test(image_tests FOLDERS image LIBRARIES rt_image rt_schema)
if(RT_MUSL)
  rt_test(musl_tests FOLDERS musl LIBRARIES rt_io)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    target_compile_definitions(rt_test_support PRIVATE _FILE_OFFSET_BITS=64)  # For musl's mmap().
  endif()
endif()

add_library(rt_recording STATIC recording/recording.cpp)
rt_cold_target(rt_recording)
target_link_libraries(rt_recording PUBLIC rt_io rt_kernels)
target_compile_definitions(rt_recording INTERFACE
                           RT_VERSION_1_FILES="${CMAKE_CURRENT_SOURCE_DIR}/compatibility/v1")

rt_test(compatibility_tests FOLDERS compatibility LIBRARIES rt_recording rt_image rt_schema)

rt_test(thread_tests FOLDERS runtime/threads LIBRARIES rt_recording rt_schema)
set_tests_properties(thread_tests PROPERTIES LABELS threads)

if(WIN32)
  target_compile_definitions(kernel_tests PRIVATE _USE_MATH_DEFINES)
  target_sources(kernel_tests PRIVATE support/windows/trigonometry.cpp)
  rt_test(windows_tests FOLDERS windows LIBRARIES rt_io)
  add_executable(run_in_c programs/run_in_c.c)
  rt_c_target(run_in_c)
  target_link_libraries(run_in_c PRIVATE rt::dll)
  # These need POSIX's permissions and stacks, or glibc's float traps.
  set_target_properties(io_tests image_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(io_tests image_tests PROPERTIES DISABLED ON)
  set_source_files_properties(runtime/threads/stack_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# tests/cross/test_firmware.py makes these models.
if(RT_FIRST_MODEL AND RT_SECOND_MODEL)
  add_executable(two_models programs/two_models.cpp)
  rt_target(two_models)
  rt_embed_model(two_models first ${RT_FIRST_MODEL})
  rt_embed_model(two_models second ${RT_SECOND_MODEL} THREADS 2)
endif()

if(TARGET rt_frontends)
  rt_test(hub_tests FOLDERS converter/hub LIBRARIES rt_frontends rt_json_headers)
  rt_test(onnx_tests FOLDERS converter/onnx LIBRARIES rt_frontends)
endif()

if(TARGET rt::text AND NOT CMAKE_CROSSCOMPILING)
  rt_test(text_tests FOLDERS text compatibility/text LIBRARIES rt::text rt_recording)
  foreach(program encode_text decode_ids format_chat)
    add_executable(${program} programs/${program}.cpp)
    rt_cold_target(${program})
    target_link_libraries(${program} PRIVATE rt::text rt_io)
  endforeach()
  add_executable(generate_in_c programs/generate_in_c.c)
  rt_c_target(generate_in_c)
  target_link_libraries(generate_in_c PRIVATE rt::text)
  add_executable(encode_in_c programs/encode_in_c.c)
  rt_c_target(encode_in_c)
  target_link_libraries(encode_in_c PRIVATE rt::text)
endif()

if(TARGET rt::audio AND NOT CMAKE_CROSSCOMPILING)
  add_executable(transcribe_in_c programs/transcribe_in_c.c)
  rt_c_target(transcribe_in_c)
  target_link_libraries(transcribe_in_c PRIVATE rt::audio)
endif()

if(RT_BUILD_CONVERTER)
  rt_sources(sources converter/support)
  add_library(rt_graph_support STATIC ${sources})
  rt_cold_target(rt_graph_support)
  rt_precompile(rt_graph_support REUSE_FROM rt_ir)
  target_link_libraries(rt_graph_support PUBLIC rt_converter)

  rt_test(ir_tests FOLDERS converter/ir LIBRARIES rt_graph_support)
  rt_test(pass_tests FOLDERS converter/passes LIBRARIES rt_graph_support)
  rt_test(random_graph_tests FOLDERS converter/random LIBRARIES rt_graph_support)

  rt_sources(sources runtime/ops)
  add_library(rt_operator_examples STATIC ${sources})
  rt_cold_target(rt_operator_examples)
  rt_precompile(rt_operator_examples REUSE_FROM rt_ir)
  target_link_libraries(rt_operator_examples PUBLIC rt_graph_support rt_test_support rt_frontends)
  rt_test(runtime_tests FOLDERS runtime runtime/core LIBRARIES rt_operator_examples rt_frontends)

  add_executable(write_examples programs/write_examples.cpp)
  rt_cold_target(write_examples)
  rt_precompile(write_examples REUSE_FROM rt_ir)
  target_link_libraries(write_examples PRIVATE rt_operator_examples rt_io)
endif()

add_executable(replay_examples programs/replay_examples.cpp)
rt_cold_target(replay_examples)
target_link_libraries(replay_examples PRIVATE rt_recording)

if(RT_BUILD_CONVERTER)
  add_subdirectory(fuzz)
endif()

if(WASI)
  rt_test(wasi_tests FOLDERS wasi)
  # Otherwise doctest takes away REQUIRE, since it expects no exceptions here.
  target_compile_definitions(rt_test_support PUBLIC DOCTEST_CONFIG_NO_EXCEPTIONS_BUT_WITH_ALL_ASSERTS)
  # These need permissions, rounding modes and threads.
  set_target_properties(io_tests image_tests thread_tests PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(io_tests image_tests thread_tests PROPERTIES DISABLED ON)
endif()

# A sanitizer adds symbols and code of its own, and so does Windows' object format.
if(NOT WIN32 AND NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize")
  add_subdirectory(binary)
endif()
