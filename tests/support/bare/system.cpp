// What newlib needs of a system to run doctest: output, and a heap in the DDR memory of QEMU's
// mps3-an547, below the pool of pages.cpp.
#include <unistd.h>

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int _write(int descriptor, const void* data, size_t bytes) {
  return write(descriptor, data, bytes);
}

void* _sbrk(ptrdiff_t bytes) {
  static uintptr_t end = 0x60000000;
  if (end + bytes > 0x80000000) return reinterpret_cast<void*>(-1);
  end += bytes;
  return reinterpret_cast<void*>(end - bytes);
}
}
// NOLINTEND(readability-identifier-naming)
