#pragma once

#include_next <sys/stat.h>

/// WASI has no permissions, so this always fails.
extern "C" int fchmod(int descriptor, mode_t mode);
