#!/bin/sh
# Usage: make_environment.sh FOLDER REQUIREMENTS [BASE]
# Makes a Python environment from a requirements file, and makes it anew when that file loses a line.
# The environment also sees the packages of BASE, which it never changes.
set -eu
folder=$1 requirements=$2 base=${3:-}

wanted=$(cat "$requirements" ${base:+"$base/requirements.txt"})
[ -f "$folder/requirements.txt" ] && [ "$(cat "$folder/requirements.txt")" = "$wanted" ] && exit 0

packages_of() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

echo "Installing $requirements into $folder; this can take some minutes and several GB"
if [ ! -f "$folder/requirements.txt" ] || grep -qvxF "$wanted" "$folder/requirements.txt"; then
  python3 -m venv --clear "$folder"
fi
rm -f "$folder/requirements.txt"
[ -z "$base" ] || packages_of "$base" >"$(packages_of "$folder")/base.pth"
"$folder/bin/python" -m pip install --disable-pip-version-check -q -r "$requirements"
# Written last, so that an interrupted install is done again.
printf '%s\n' "$wanted" >"$folder/requirements.txt"
