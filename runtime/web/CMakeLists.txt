# The target `web` fills build/wasm/web with the JavaScript module and the builds that it loads.
set(folder ${PROJECT_BINARY_DIR}/web)
configure_file(rt.js ${folder}/rt.js COPYONLY)
configure_file(instance.js ${folder}/instance.js COPYONLY)
configure_file(package.json.in ${folder}/package.json @ONLY)
add_custom_target(web ALL)

# A page must download it. Only these files go through every pixel of a frame.
target_compile_options(rt_image PRIVATE $<$<CONFIG:Release>:-Oz>)
set_source_files_properties(../tasks/image/frame.cpp ../tasks/image/resize.cpp
                            TARGET_DIRECTORY rt_image PROPERTIES COMPILE_OPTIONS -O2)

add_library(rt_web_bridge OBJECT model.cpp image.cpp)
rt_device_target(rt_web_bridge)
target_compile_options(rt_web_bridge PRIVATE -Os -fno-c++-static-destructors)
target_link_libraries(rt_web_bridge PUBLIC rt::rt rt::image)

# Links the given libraries into rt-NAME.wasm, and into rt-NAME-relaxed.wasm with relaxed SIMD.
function(rt_web_modules name)
  foreach(module rt-${name} rt-${name}-relaxed)
    add_executable(${module})
    set_target_properties(${module} PROPERTIES RT_WEB_MODULE ON RUNTIME_OUTPUT_DIRECTORY ${folder})
    target_link_libraries(${module} PRIVATE rt_web_bridge ${ARGN})
    target_link_options(${module} PRIVATE -mexec-model=reactor
                        LINKER:--strip-all,--compress-relocations,-z,stack-size=1048576)
    add_dependencies(web ${module})
  endforeach()
  target_link_libraries(rt-${name} PRIVATE rt_plain_simd)
  target_link_libraries(rt-${name}-relaxed PRIVATE rt_without_scalar)
endfunction()

rt_web_modules(core)

# WebAssembly has two forms of exceptions. wasmtime knows only the newer, and Node 20 and the
# browsers before 2025 only the older, so what an encoder needs is compiled once more in that.
add_library(rt_web_text OBJECT EXCLUDE_FROM_ALL encoder.cpp)
rt_target(rt_web_text)
target_compile_options(rt_web_text PRIVATE -Os -fno-c++-static-destructors
                       "SHELL:-mllvm -wasm-use-legacy-eh=true")
target_link_libraries(rt_web_text PUBLIC rt::rt rt_kernels)
if(TARGET rt::text)
  rt_sources(sources ../tasks/text)
  set(generation chat_format conversation encode_prompt generator model_sampling prompt_lookup
                 sampler stop_strings)
  list(JOIN generation | generation)
  list(FILTER sources EXCLUDE REGEX "/(${generation})[.]cpp$")
  set(support ${PROJECT_SOURCE_DIR}/toolchains/wasi)
  target_sources(rt_web_text PRIVATE ${sources} ${support}/exceptions.cpp
                                     ${support}/library_failures.cpp)
  rt_find_libraries(libraries onig utf8proc)
  target_link_libraries(rt_web_text PUBLIC ${libraries}
                        PRIVATE rt_json_headers rt_onig_headers rt_utf8proc_headers)
  rt_web_modules(text rt_web_text)
else()
  message(NOTICE "For WebAssembly, `make wasm-libraries` builds what the text commands and the "
                 "JavaScript module's Encoder need.")
endif()
