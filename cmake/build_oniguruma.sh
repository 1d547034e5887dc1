#!/bin/sh
# build_oniguruma.sh TRIPLET FOLDER builds libonig.a for a board into a folder, unless it is there.
# Debian ships no static Oniguruma, so this compiles its source package. Like unpack_packages.sh, it
# needs no root, and gives only a warning if the compiler or the source is missing.
set -eu
triplet=$1
library=$2/usr/lib/$triplet/libonig.a

[ ! -e "$library" ] || exit 0
if ! command -v "$triplet-gcc" >/dev/null; then
  echo "Going on without Oniguruma for $triplet. To get it, install g++-$triplet." >&2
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
if ! (cd "$work" && private_apt source --download-only libonig); then
  echo "Going on without Oniguruma. To get it, give apt a repository with source packages." >&2
  exit 0
fi
dpkg-source --no-check --extract "$work"/libonig_*.dsc "$work/source/onig" >/dev/null
cmake -S "$work/source/onig" -B "$work/build" -G Ninja -Wno-deprecated -DCMAKE_SYSTEM_NAME=Linux \
  -DCMAKE_C_COMPILER="$triplet-gcc" -DCMAKE_C_FLAGS="-O2 -w -ffunction-sections -fdata-sections" \
  -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF >/dev/null
cmake --build "$work/build" --target onig >"$work/log" || {
  cat "$work/log" >&2
  exit 1
}
install -D -m 644 "$work/build/libonig.a" "$library.part"
mv "$library.part" "$library"
