#include "tests/support/pages.h"

#include <windows.h>

namespace rt::test {

size_t page_bytes() {
  SYSTEM_INFO system = {};
  GetSystemInfo(&system);
  return system.dwPageSize;
}

std::byte* reserve_pages(size_t bytes) {
  return static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS));
}

void open_pages(std::byte* first, size_t bytes) {
  if (bytes > 0) VirtualAlloc(first, bytes, MEM_COMMIT, PAGE_READWRITE);
}

void release_pages(std::byte* first, size_t /*bytes*/) { VirtualFree(first, 0, MEM_RELEASE); }

}  // namespace rt::test
