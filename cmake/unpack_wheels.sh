#!/bin/sh
# unpack_wheels.sh PYTHON ARCH FOLDER REQUIREMENTS unpacks the wheels of another architecture into
# a folder, unless it has them. They suit that Python's version and this system's glibc.
set -eu
python=$1 arch=$2 folder=$3 requirements=$4

! cmp -s "$requirements" "$folder/requirements.txt" || exit 0
echo "Unpacking $requirements into $folder, for $arch"
rm -rf "$folder"
# pip takes only the tags that it is given, and not the older ones that they imply.
glibc=$(getconf GNU_LIBC_VERSION | cut -d. -f2)
"$python" -m pip install --disable-pip-version-check -q --only-binary=:all: --target "$folder" \
  $(seq -f "--platform=manylinux_2_%g_$arch" "$glibc" -1 17) -r "$requirements"
# Copied last, so that an interrupted install is done again.
cp "$requirements" "$folder/requirements.txt"
