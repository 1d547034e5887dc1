# The native part of the Python package rt_infer. pyproject.toml adds the folder rt_infer/ to what
# the component "python" installs.
if(NOT TARGET rt_tool OR NOT TARGET rt::audio)
  message(FATAL_ERROR "RT_BUILD_PYTHON needs RT_BUILD_TOOL and RT_BUILD_AUDIO, and for a board the "
                      "libraries that `make board-libraries` builds.")
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
if(CMAKE_CROSSCOMPILING)
  # Debian's pyconfig.h includes the one for the board from the folder above it.
  include_directories(SYSTEM ${Python_INCLUDE_DIR}/..)
endif()

rt_sources(sources .)
nanobind_add_module(rt_python NB_SUPPRESS_WARNINGS ${sources})
rt_target(rt_python)
set_target_properties(rt_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/lib)
target_link_libraries(rt_python PRIVATE rt::rt rt::image rt::text rt::audio rt_io)
# Another module in the process may hold another version of librt.
target_link_options(rt_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(rt_python rt_tool)

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS rt_python LIBRARY DESTINATION rt_infer ${component})
install(PROGRAMS $<TARGET_FILE:rt_tool> DESTINATION rt_infer/bin RENAME rt ${component})
if(TARGET convert)
  add_dependencies(rt_python convert)
  install(PROGRAMS $<TARGET_FILE:convert> DESTINATION rt_infer/bin RENAME rt-convert ${component})
endif()
if(CMAKE_CROSSCOMPILING)
  return()  # A board's libraries are linked in.
endif()
# The wheel carries every shared library that these need, but for those that any Linux has. A wheel
# holds no links, so each is copied under the name by which it is loaded.
install(CODE [[
  file(GLOB programs "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/rt_infer/bin/*")
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
       EXECUTABLES ${programs} MODULES $<TARGET_FILE:rt_python>
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/rt_infer/lib")
  file(MAKE_DIRECTORY "${folder}")
  foreach(library IN LISTS libraries)
    get_filename_component(name "${library}" NAME)
    file(COPY_FILE "${library}" "${folder}/${name}")
  endforeach()
]] ${component})
