# Runs `describe`, a build of describe.cpp, and writes `header` for the model `name` in `file`.
execute_process(COMMAND ${describe} ${file} ${family} ${system} ${threads}
                OUTPUT_VARIABLE description ERROR_VARIABLE reason RESULT_VARIABLE status)
if(NOT status MATCHES "^[0-9]+$")
  message(FATAL_ERROR "Cannot embed ${file}: ${describe} did not run (${status}). "
                      "In a cross build, RT_HOST_CXX must be a compiler for this machine.")
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "Cannot embed ${file}: ${reason}")
endif()
file(SIZE ${file} size)
configure_file(${CMAKE_CURRENT_LIST_DIR}/model.h.in ${header} @ONLY)
file(TOUCH ${header})
