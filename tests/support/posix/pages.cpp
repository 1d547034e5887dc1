#include "tests/support/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace rt::test {

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

std::byte* reserve_pages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? static_cast<std::byte*>(pages) : nullptr;
}

void open_pages(std::byte* first, size_t bytes) { mprotect(first, bytes, PROT_READ | PROT_WRITE); }

void release_pages(std::byte* first, size_t bytes) { munmap(first, bytes); }

}  // namespace rt::test
