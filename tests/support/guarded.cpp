#include "tests/support/guarded.h"

#include <new>

#include "tests/support/pages.h"

namespace rt::test {

GuardedBytes::GuardedBytes(size_t bytes) {
  const size_t page = page_bytes();
  const size_t usable = (bytes + page - 1) / page * page;
  mapped_bytes_ = usable + 2 * page;
  mapping_ = reserve_pages(mapped_bytes_);
  if (mapping_ == nullptr) throw std::bad_alloc();
  open_pages(mapping_ + page, usable);
  // A kernel that relies on zeroed memory should fail too.
  std::memset(mapping_ + page, 0xA5, usable);
  data_ = mapping_ + page + usable - bytes;
}

GuardedBytes::~GuardedBytes() { release_pages(mapping_, mapped_bytes_); }

}  // namespace rt::test
