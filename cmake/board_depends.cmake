# cpack runs this on the files of a cross build, since dpkg-shlibdeps knows only this machine. A
# board's rt has its other libraries linked in, and names the releases of glibc that it needs.
set(rt ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/bin/rt)
if(EXISTS ${rt})
  file(STRINGS ${rt} releases REGEX "^GLIBC_[0-9.]+$")
endif()
if(releases)
  list(TRANSFORM releases REPLACE GLIBC_ "")
  list(SORT releases COMPARE NATURAL)
  list(POP_BACK releases glibc)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
      "libc6 (>= ${glibc}), libgcc-s1, libstdc++6 (>= ${CPACK_RT_GCC})")
endif()
