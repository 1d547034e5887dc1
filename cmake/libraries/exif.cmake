# build_library.sh puts this into libexif's source, which has only Autotools.
cmake_minimum_required(VERSION 3.22)
project(exif C)
file(WRITE ${PROJECT_BINARY_DIR}/config.h "#define GETTEXT_PACKAGE \"libexif\"\n")
file(WRITE ${PROJECT_BINARY_DIR}/libexif/_stdint.h "#include <stdint.h>\n")
file(GLOB_RECURSE sources libexif/*.c)
add_library(exif STATIC ${sources})
target_include_directories(exif PRIVATE . ${PROJECT_BINARY_DIR})
