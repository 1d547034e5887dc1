set(RT_FIRMWARE_MODEL "" CACHE FILEPATH "The .rtm that the firmware example runs")
set(RT_FIRMWARE_INPUT "" CACHE FILEPATH "The raw elements of its inputs; zeros by default")
if(NOT RT_FIRMWARE_MODEL)
  return()
endif()

add_executable(firmware main.cpp)
rt_device_target(firmware)
target_link_libraries(firmware PRIVATE rt::rt $<TARGET_NAME_IF_EXISTS:rt::board>)

cmake_path(ABSOLUTE_PATH RT_FIRMWARE_MODEL BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
rt_embed_model(firmware network ${RT_FIRMWARE_MODEL})

if(NOT RT_FIRMWARE_INPUT)
  set(RT_FIRMWARE_INPUT ${CMAKE_CURRENT_BINARY_DIR}/no_input)
  file(TOUCH ${RT_FIRMWARE_INPUT})
endif()
cmake_path(ABSOLUTE_PATH RT_FIRMWARE_INPUT BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
rt_embed_file(firmware input ${RT_FIRMWARE_INPUT})
