#!/bin/sh
# build_wheel.sh TOOLS FOLDER [CMAKE_FLAG...] builds the Python package for AArch64 into a folder.
# TOOLS holds `venv`, whose version of Python the wheel is for, and that version's arm64 `headers`.
set -eu
tools=$1 folder=$2
shift 2

PATH=$tools/venv/bin:$PATH
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
headers=$tools/headers/usr/include/python$version
if [ ! -d "$headers" ]; then
  echo "The arm64 headers of Python $version are not in $tools/headers. Delete $tools, and run" \
    "this again with Debian's own python3 first on the PATH." >&2
  exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# The build folder is as deep as build/aarch64, so that the two share what ccache holds.
CMAKE_ARGS="$*" _PYTHON_HOST_PLATFORM=linux-aarch64 \
  SETUPTOOLS_EXT_SUFFIX=".cpython-$(echo "$version" | tr -d .)-aarch64-linux-gnu.so" \
  python -m pip wheel --disable-pip-version-check --no-build-isolation --no-deps \
  --wheel-dir "$work" --config-settings "build-dir=build/wheel-aarch64-$version" \
  --config-settings "cmake.toolchain-file=$PWD/toolchains/aarch64.cmake" \
  --config-settings "cmake.define.Python_INCLUDE_DIR=$headers" .
# It gives the wheel the oldest manylinux tag that the versions of its symbols allow.
auditwheel repair --wheel-dir "$folder" "$work"/*.whl
