#include "converter/writer/free_space.h"

#include <iterator>

#include "converter/writer/arena.h"

namespace rt::converter {

uint64_t FreeSpace::take(uint64_t bytes, uint64_t alignment) {
  if (bytes == 0) return 0;
  auto gap = by_length_.lower_bound({bytes, 0});
  if (round_up(gap->second, alignment) - gap->second > gap->first - bytes) {
    gap = by_length_.lower_bound({bytes + alignment - 1, 0});
  }
  const uint64_t start = gap->second;
  const uint64_t end = remove(start);
  const uint64_t offset = round_up(start, alignment);
  add(start, offset);
  add(offset + bytes, end);
  return offset;
}

void FreeSpace::give(uint64_t offset, uint64_t bytes) {
  if (bytes == 0) return;
  uint64_t end = offset + bytes;
  if (ends_.contains(end)) end = remove(end);
  const auto after = ends_.lower_bound(offset);
  if (after != ends_.begin() && std::prev(after)->second == offset) {
    offset = std::prev(after)->first;
    remove(offset);
  }
  add(offset, end);
}

void FreeSpace::add(uint64_t start, uint64_t end) {
  if (start == end) return;
  ends_.emplace(start, end);
  by_length_.emplace(end - start, start);
}

uint64_t FreeSpace::remove(uint64_t start) {
  const uint64_t end = ends_.extract(start).mapped();
  by_length_.erase({end - start, start});
  return end;
}

}  // namespace rt::converter
