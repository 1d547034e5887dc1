# `cpack` in the build folder wraps what `cmake --install` copies in a .deb and a .tar.gz.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME librt)
set(CPACK_PACKAGE_CONTACT "The librt maintainers" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "Static libraries and headers for C and C++, and the tools.")
string(TOLOWER librt-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_SOURCE_IGNORE_FILES /\\.git ^${PROJECT_SOURCE_DIR}/build/)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# Only those who link the archives need these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)
if(TARGET rt_text)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libonig-dev, libutf8proc-dev")
endif()
if(TARGET rt_audio)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libsamplerate0-dev")
endif()
if(CMAKE_CROSSCOMPILING)
  # dpkg knows only this machine. A board's rt has its other libraries linked in.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libgcc-s1, libstdc++6")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE armhf)
  endif()
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()

include(CPack)
