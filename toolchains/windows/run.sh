#!/bin/sh
# run.sh PROGRAM.exe ARGUMENT... runs a program under Wine, with a prefix in librt's cache folder.
# When it returns, Wine's server has ended too.
set -eu
export WINEPREFIX="${XDG_CACHE_HOME:-$HOME/.cache}/librt/wine"
export WINEDEBUG="${WINEDEBUG:--all}"
# Wine would otherwise offer to download .NET and a browser, add to the desktop's menus, and wait
# in a debugger after a crash.
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
# Wine decodes arguments and file names by the locale.
export LC_ALL=C.UTF-8
unset DISPLAY WAYLAND_DISPLAY

if ! command -v wine >/dev/null; then
  echo "Wine is missing. On Debian or Ubuntu: apt-get install wine wine64" >&2
  exit 1
fi
mkdir -p "$WINEPREFIX"
flock --close "$WINEPREFIX" sh -c '[ -e "$WINEPREFIX/made" ] ||
  { wine wineboot --init && wineserver --wait && touch "$WINEPREFIX/made"; }' </dev/null >&2
status=0
wine "$@" || status=$?
wineserver --wait
exit $status
