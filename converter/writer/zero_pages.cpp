#include "converter/writer/zero_pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace rt::converter {

ZeroPages::ZeroPages(size_t bytes) {
  void* const zeros = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc();
  start_ = {static_cast<std::byte*>(zeros), Unmap{bytes}};
}

void ZeroPages::release(std::span<std::byte> part) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* start = part.data();
  size_t bytes = part.size();
  if (std::align(page, page, start, bytes) != nullptr) {
    madvise(start, bytes / page * page, MADV_DONTNEED);
  }
}

void ZeroPages::Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

}  // namespace rt::converter
