# Runs `command`, a build of describe.cpp, and writes `header` for the model `name` in `file`.
execute_process(COMMAND ${command} OUTPUT_VARIABLE description ERROR_VARIABLE reason
                RESULT_VARIABLE status)
if(NOT status MATCHES "^[0-9]+$")
  list(GET command 0 program)
  message(FATAL_ERROR "Cannot embed ${file}: ${program} did not run (${status}). "
                      "In a cross build, install the emulator that the toolchain file names.")
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "Cannot embed ${file}: ${reason}")
endif()
file(SIZE ${file} size)
configure_file(${CMAKE_CURRENT_LIST_DIR}/model.h.in ${header} @ONLY)
file(TOUCH ${header})
