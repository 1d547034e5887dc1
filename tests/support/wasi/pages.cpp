// WebAssembly cannot protect memory. The first and the last page hold a pattern instead, so a stray
// write is found when they are released, and a stray read only if it changes a result.
#include "tests/support/pages.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace rt::test {
namespace {

constexpr size_t kPageBytes = 256;
/// Floats of these bytes are NaN.
constexpr std::byte kPattern{0xFF};

bool untouched(const std::byte* page) {
  return std::all_of(page, page + kPageBytes, [](std::byte byte) { return byte == kPattern; });
}

}  // namespace

size_t page_bytes() { return kPageBytes; }

std::byte* reserve_pages(size_t bytes) {
  auto* pages = static_cast<std::byte*>(std::aligned_alloc(kPageBytes, bytes));
  if (pages != nullptr) std::fill_n(pages, bytes, kPattern);
  return pages;
}

void open_pages(std::byte* /*first*/, size_t /*bytes*/) {}

void release_pages(std::byte* first, size_t bytes) {
  if (!untouched(first) || !untouched(first + bytes - kPageBytes)) {
    std::fputs("a kernel wrote outside its array\n", stderr);
    std::abort();
  }
  std::free(first);
}

}  // namespace rt::test
