#!/bin/sh
# download.sh URL FILE fetches a file unless it is there. A failed download leaves nothing behind.
set -eu
url=$1
file=$2

[ ! -e "$file" ] || exit 0
echo "Downloading $url to $file"
mkdir -p "$(dirname "$file")"
partial="$file.$$.part"
trap 'rm -f "$partial"' EXIT
trap 'exit 1' HUP INT TERM
if ! curl --fail --location --retry 3 --progress-bar --output "$partial" "$url"; then
  echo "The download failed. Check the network, or put the file there yourself." >&2
  exit 1
fi
mv "$partial" "$file"
