#!/bin/sh
# Usage: check_size.sh PROGRAM LIMIT
# Fails if a program's code and data, which are what stripping leaves, pass LIMIT bytes.
set -eu

bytes=$(size "$1" | awk 'NR == 2 { print $1 + $2 }')
echo "$1 has $bytes bytes of code and data; the limit is $2"
[ "$bytes" -le "$2" ]
