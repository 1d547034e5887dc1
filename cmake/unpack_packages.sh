#!/bin/sh
# unpack_packages.sh ARCH FOLDER PACKAGE... unpacks Debian packages of another architecture into a
# folder, unless it has them. It uses the system's sources, but needs no root and changes nothing
# else. The packages are optional, so sources that lack them give only a warning.
set -eu
arch=$1
folder=$2
shift 2

[ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ] || exit 0
echo "Unpacking into $folder, for $arch: $*"
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$work/lists/partial" "$work/root"
touch "$work/status"

private_apt() {
  apt-get -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status" \
    -o Dir::Cache="$work" -o Acquire::Languages=none -o APT::Sandbox::User="$(id -un)" "$@"
}

# One source without this architecture fails the update, though another may have it.
private_apt update || true
if ! (cd "$work" && private_apt download "$@"); then
  echo "Going on without them. To get them, add a source for $arch to apt." >&2
  exit 0
fi
# The folder's own database lets `dpkg --root` install a package that depends on these.
database=$work/root/var/lib/dpkg
mkdir -p "$database"
echo "$arch" >"$database/arch"
for package in "$work"/*.deb; do
  dpkg-deb --extract "$package" "$work/root"
  dpkg-deb --field "$package" >>"$database/status"
  printf 'Status: install ok installed\n\n' >>"$database/status"
done
echo "$*" >"$work/root/packages"
rm -rf "$folder"
mv "$work/root" "$folder"
