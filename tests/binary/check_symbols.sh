#!/bin/sh
# Usage: check_symbols.sh NM SET OBJECT...
# Fails if code in a kernel set's objects could run without the set having been chosen.
set -eu
nm=$1 set=$2
shift 2

# A symbol that names the set's namespace, if only in a template argument, is the set's alone. The
# second spelling serves for those that nm cannot demangle.
own="rt::kernels::$set::|2rt7kernels${#set}$set"
status=0
for object in "$@"; do
  exported=$("$nm" --defined-only --extern-only --demangle "$object")
  all=$("$nm" --defined-only "$object")
  if printf '%s' "$exported" | grep -Ev "$own"; then
    echo "$object: the linker may share the symbols above with code for older CPUs;" \
      "use only what is defined in rt::kernels::$set, or always inlined"
    status=1
  fi
  if printf '%s' "$all" | grep _GLOBAL__sub_I_; then
    echo "$object: the initializer above runs on every CPU; make the variable constexpr"
    status=1
  fi
done
exit $status
