# find_package(rt [COMPONENTS image text audio]) gives rt::rt, rt::image and, if they were built,
# rt::text and rt::audio. On Windows, the component dll gives rt::dll.
include(CMakeFindDependencyMacro)
if(NOT CMAKE_SYSTEM_NAME MATCHES "^Generic" AND NOT WIN32)
  find_dependency(Threads)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/rt-targets.cmake")

foreach(_rt_component IN LISTS rt_FIND_COMPONENTS)
  if(TARGET rt::${_rt_component})
    set(rt_${_rt_component}_FOUND TRUE)
  elseif(rt_FIND_REQUIRED_${_rt_component})
    set(rt_FOUND FALSE)
    string(CONCAT rt_NOT_FOUND_MESSAGE "This librt has no '${_rt_component}'. There is image, and "
                  "text and audio if built with RT_BUILD_TEXT and RT_BUILD_AUDIO.")
  endif()
endforeach()
unset(_rt_component)
