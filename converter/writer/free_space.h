#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace rt::converter {

/// The gaps in an arena that has no end. A call takes time in the logarithm of their number.
class FreeSpace {
 public:
  FreeSpace() { add(0, UINT64_MAX); }

  /// The offset of that many bytes, from about the smallest gap that holds them.
  uint64_t take(uint64_t bytes, uint64_t alignment);
  /// Returns what take() gave.
  void give(uint64_t offset, uint64_t bytes);

 private:
  void add(uint64_t start, uint64_t end);
  /// Gives the gap's end.
  uint64_t remove(uint64_t start);

  /// By start.
  std::map<uint64_t, uint64_t> ends_;
  /// The length and the start of each.
  std::set<std::pair<uint64_t, uint64_t>> by_length_;
};

}  // namespace rt::converter
