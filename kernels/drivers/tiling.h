// What the drivers of products share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/inline.h"
#include "kernels/output_stage.h"

namespace rt::kernels::tiling {

/// The length, a multiple of `step`, that cuts `size` into at most `parts` nearly equal parts.
inline size_t part_length(size_t size, size_t parts, size_t step) {
  return round_up(divide_up(size, parts), step);
}

/// How many of the threads are worth their while for this many multiply-adds.
inline size_t threads_for(uint64_t work, size_t threads) {
  // Fewer than this are done sooner than another thread can be told about them.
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

/// Gives each row of a tile its input scale and zero point, in arrays that have room for them.
inline void set_row_terms(const OutputStage& stage, float* scales, int32_t* zeros, SumTile& tile) {
  tile.input_scales = stage.input_scales != nullptr ? scales : nullptr;
  tile.input_zeros = stage.input_zeros != nullptr ? zeros : nullptr;
  if (stage.input_scales == nullptr && stage.input_zeros == nullptr) return;
  size_t index = tile.first_row / stage.rows_per_scale;
  size_t left = stage.rows_per_scale - tile.first_row % stage.rows_per_scale;
  for (size_t row = 0; row < tile.rows; ++row) {
    if (stage.input_scales != nullptr) scales[row] = stage.input_scales[index];
    if (stage.input_zeros != nullptr) zeros[row] = stage.input_zeros[index];
    if (--left == 0) {
      left = stage.rows_per_scale;
      ++index;
    }
  }
}

}  // namespace rt::kernels::tiling
