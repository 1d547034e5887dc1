rt_find_headers(rt_cli11_headers CLI/CLI.hpp)
rt_find_headers(rt_json_headers nlohmann/json.hpp)

rt_sources(sources .)
add_executable(rt_tool ${sources})
set_target_properties(rt_tool PROPERTIES OUTPUT_NAME rt)
rt_target(rt_tool)
# Nothing here is on a hot path, and the two libraries compile much faster at -O1.
target_compile_options(rt_tool PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(rt_tool PRIVATE rt::rt rt_kernels rt_io rt_photo rt_cli11_headers rt_json_headers)
if(TARGET rt::text)
  target_link_libraries(rt_tool PRIVATE rt::text)
  set_source_files_properties(encode.cpp generate.cpp tokenize.cpp PROPERTIES
                              COMPILE_DEFINITIONS RT_HAS_TEXT)
endif()
if(TARGET rt_sound)
  target_link_libraries(rt_tool PRIVATE rt::audio rt_sound)
  set_source_files_properties(transcribe.cpp PROPERTIES COMPILE_DEFINITIONS RT_HAS_AUDIO)
endif()
