// What the drivers of products share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/inline.h"

namespace rt::kernels::tiling {

/// A build with no vector set is likely for a microcontroller, and is spared the fast paths' code.
#if defined(RT_NO_VECTORS)
inline constexpr bool kHasFastPaths = false;
#else
inline constexpr bool kHasFastPaths = true;
#endif

/// The length, a multiple of `step`, that cuts `size` into at most `parts` nearly equal parts.
inline size_t part_length(size_t size, size_t parts, size_t step) {
  return round_up(divide_up(size, parts), step);
}

/// How many of the threads are worth using for this many multiply-adds.
inline size_t threads_for(uint64_t work, size_t threads) {
  // For fewer than this, waking another thread costs more than it saves.
  constexpr uint64_t kLeastWork = 1 << 16;
  return static_cast<size_t>(std::clamp<uint64_t>(work / kLeastWork, 1, threads));
}

/// Lays out arrays in a thread's scratch.
class ScratchPlan {
 public:
  /// Gives the array's offset.
  size_t add(uint64_t bytes) {
    const uint64_t offset = bytes_;
    bytes_ += (bytes + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment;
    return static_cast<size_t>(offset);
  }
  uint64_t bytes() const { return bytes_; }

 private:
  uint64_t bytes_ = 0;
};

template <class T>
T* array_at(std::byte* scratch, size_t offset) {
  return reinterpret_cast<T*>(scratch + offset);
}

}  // namespace rt::kernels::tiling
