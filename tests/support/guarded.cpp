#include "tests/support/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace rt::test {

GuardedBytes::GuardedBytes(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page;
  mapped_bytes_ = usable + 2 * page;
  void* mapping = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<std::byte*>(mapping);
  mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE);
  // A kernel that relies on zeroed memory should fail too.
  std::memset(mapping_ + page, 0xA5, usable);
  data_ = mapping_ + page + usable - bytes;
}

GuardedBytes::~GuardedBytes() { munmap(mapping_, mapped_bytes_); }

}  // namespace rt::test
