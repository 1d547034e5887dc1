#!/bin/sh
# build_library.sh TRIPLET FOLDER NAME builds libNAME.a for a board into a folder, unless it is
# there. Debian ships no archive of these libraries, so this compiles the source package. Like
# unpack_packages.sh, it needs no root, and gives only a warning if something is missing.
set -eu
triplet=$1
folder=$2
name=$3
library=$folder/usr/lib/$triplet/lib$name.a

[ ! -e "$library" ] || exit 0
package=lib$name target=$name project=. level=-O2 options= needs=
system=Linux
case $triplet in *-mingw32) system=Windows ;; esac
case $name in
  utf8proc) package=utf8proc ;;
  turbojpeg)
    package=libjpeg-turbo target=turbojpeg-static
    options="-DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DCMAKE_INSTALL_PREFIX=/usr"
    ;;
  png16)
    package=libpng1.6 target=png_static
    options="-DPNG_SHARED=OFF -DPNG_TESTS=OFF -DZLIB_INCLUDE_DIR=/usr/$triplet/include"
    options="$options -DZLIB_LIBRARY=/usr/$triplet/lib/libz.a"
    ;;
  webp | webpdemux)
    package=libwebp
    options="-DWEBP_ENABLE_SIMD=OFF -DWEBP_USE_THREAD=OFF -DCMAKE_OPTIMIZE_DEPENDENCIES=ON"
    ;;
  mpg123)
    package=mpg123 target=libmpg123 project=ports/cmake
    options="-DBUILD_LIBOUT123=OFF -DHAVE_FPU=1"
    ;;
  sndfile)
    level=-O1 needs="FLAC vorbis opus ogg mp3lame mpg123"
    options="-DBUILD_PROGRAMS=OFF -DBUILD_EXAMPLES=OFF -DBUILD_TESTING=OFF -DENABLE_CPACK=OFF"
    ;;
  samplerate)
    options="-DBUILD_TESTING=OFF -DLIBSAMPLERATE_EXAMPLES=OFF"
    options="$options -DLIBSAMPLERATE_ENABLE_SINC_BEST_CONVERTER=OFF"
    ;;
esac
for other in $needs; do
  [ -e "$folder/usr/lib/$triplet/lib$other.a" ] && continue
  echo "Going on without lib$name for $triplet, since it needs lib$other.a." >&2
  exit 0
done
if [ "$triplet" = wasm32-wasi ]; then
  # As in toolchains/wasm.cmake. These options come last, and so they win.
  level="$level --target=$triplet -nostdlibinc -idirafter /usr/include/$triplet"
  options="$options -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_C_COMPILER=clang-22"
  options="$options -DCMAKE_CXX_COMPILER=clang++-22"
elif ! command -v "$triplet-gcc" >/dev/null; then
  echo "Going on without lib$name for $triplet. To get it, install g++-$triplet." >&2
  exit 0
fi
echo "Building $library"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$work/lists/partial" "$work/sources" "$work/source"
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  [ ! -f "$file" ] ||
    sed '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" \
      >"$work/sources/${file##*/}"
done

private_apt() {
  apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/sources" \
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

# One repository without source packages fails the update, though another may have this one.
private_apt update 2>/dev/null || true
# The build needs only these parts, and a mirror may not carry upstream's signature file.
fetch() { (cd "$work" && private_apt source --only-source --download-only "$1" "$package"); }
if ! (fetch --dsc-only && fetch --tar-only && fetch --diff-only); then
  echo "Going on without lib$name. To get it, give apt a repository with source packages." >&2
  exit 0
fi
dpkg-source --no-check --no-copy --extract "$work/$package"_*.dsc "$work/source/$name" >/dev/null
recipe=$(dirname "$0")/libraries/$name.cmake
[ ! -e "$recipe" ] || cp "$recipe" "$work/source/$name/CMakeLists.txt"
# Without contraction, the resampler gives the bits that it gives on x86.
flags="$level -w -ffp-contract=off -ffunction-sections -fdata-sections"
# pkg-config would find this machine's own codecs.
export PKG_CONFIG_LIBDIR="$work/none"
{
  cmake -S "$work/source/$name/$project" -B "$work/build" -G Ninja -Wno-deprecated \
    -DCMAKE_SYSTEM_NAME=$system -DCMAKE_SYSTEM_PROCESSOR="${triplet%%-*}" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER="$triplet-gcc" -DCMAKE_CXX_COMPILER="$triplet-g++" -DCMAKE_C_FLAGS="$flags" \
    -DCMAKE_FIND_ROOT_PATH="$folder" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
    -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF $options &&
    cmake --build "$work/build" --target "$target"
} >"$work/log" 2>&1 || {
  cat "$work/log" >&2
  exit 1
}
install -D -m 644 "$(find "$work/build" -name "lib$name.a")" "$library.part"
mv "$library.part" "$library"
