# What `cmake --install` copies. docs/installing.md is the manual. No installed file names the
# prefix, so it can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(archives ${CMAKE_INSTALL_LIBDIR}/rt)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/rt)
set(staged ${PROJECT_BINARY_DIR}/package)

# Installs `target` with the pkg-config file <name>.pc. Further arguments are what must be linked
# after it.
function(rt_install_library target name description requires)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL OFF)
  install(TARGETS ${target} EXPORT rt ARCHIVE DESTINATION ${archives}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN ARGN " " libraries)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rt.pc.in ${staged}/${name}.pc.in @ONLY)
  file(GENERATE OUTPUT ${staged}/$<CONFIG>/${name}.pc INPUT ${staged}/${name}.pc.in)
  install(FILES ${staged}/$<CONFIG>/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

install(DIRECTORY runtime/include/rt DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set_target_properties(rt_kernels PROPERTIES EXPORT_NAME kernels)
install(TARGETS rt_kernels EXPORT rt ARCHIVE DESTINATION ${archives})

list(TRANSFORM RT_CXX_LIBRARIES PREPEND -l OUTPUT_VARIABLE system_libraries)
if(RT_PLATFORM STREQUAL posix)
  list(APPEND system_libraries -pthread)
endif()
rt_install_library(rt_runtime rt "${PROJECT_DESCRIPTION}" ""
                   "\${libdir}/rt/$<TARGET_FILE_NAME:rt_kernels>" ${system_libraries})
rt_install_library(rt_image rt-image "Fills an input of librt from a camera frame" rt)
if(TARGET rt_text)
  rt_install_library(rt_text rt-text "Tokenizers and text generation for librt" rt
                     -lonig -lutf8proc)
endif()
if(TARGET rt_audio)
  rt_install_library(rt_audio rt-audio "Speech to text and resampling for librt" rt-text
                     -lsamplerate)
endif()
if(TARGET rt_dll)
  install(TARGETS rt_dll EXPORT rt RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR}
          ARCHIVE DESTINATION ${archives} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ${RT_DLL_EXPORTS} DESTINATION ${archives})
endif()

install(EXPORT rt NAMESPACE rt:: FILE rt-targets.cmake DESTINATION ${package})
write_basic_package_version_file(${staged}/rt-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/rt-config.cmake ${staged}/rt-config-version.cmake DESTINATION ${package})

if(TARGET rt_tool)
  # So that it still finds libraries that are not the system's, such as conda's.
  set_target_properties(rt_tool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS rt_tool)
endif()
if(RT_BUILD_CONVERTER)
  # ImageMagick has a program called convert.
  install(PROGRAMS $<TARGET_FILE:convert> TYPE BIN RENAME rt-convert)
endif()
