// The sizes that the set's kernels and its scratch both follow from; see kernels/set_plan.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/own_route.h"
#include "kernels/packing.h"
#include "kernels/tile.h"

namespace rt::kernels::RT_ISA {

/// The bytes in a word: every kernel of this set takes as many channels at a time.
inline constexpr size_t kWord = 4;

struct Widened {
  int32_t even, odd;
};

/// Rows go in trios that take turns word by word, so that one pointer serves all three.
inline constexpr size_t kTrio = 3;

// The drivers take about 2 KB of scratch for these tiles.
inline constexpr GemmTile kGemmTile{
    .rows = 2 * kTrio, .row_step = kTrio, .columns = kPanel, .depth = 96};
inline constexpr size_t kPackedSize = sizeof(Widened) / kWord;
inline constexpr DepthwiseTile kDepthwiseTile{.pixels = 4, .channels = 64};

struct ConvolutionSizes {
  [[gnu::noinline]] explicit ConvolutionSizes(const QuantizedProduct& product);

  /// Its inputs, their sum, and four columns of sums.
  size_t row_bytes() const { return words * sizeof(Widened) + (1 + kWord) * sizeof(int32_t); }

  /// Of one group's matrix of inputs.
  size_t rows, depth, words;
  size_t block_rows;
};

/// Whether each pixel of the result reads whole words of its own pixel, and no other.
inline bool is_pointwise(const Window& window, size_t depth) {
  return depth % kWord == 0 && is_dense(window);
}

/// The room to gather one pixel has a word more than its inputs, which filling may overwrite.
inline size_t slot_bytes(size_t depth) { return round_up(depth, kWord) + kWord; }

/// The taps along each side of a depthwise filter.
inline constexpr size_t kSide = 3;
/// The lines of a column of sums. The assembly knows this number.
inline constexpr size_t kLines = 16;
/// The most columns of inputs in a tile.
inline constexpr size_t kColumns = 14;

/// [pair of lines][channel]
using InputColumn = int32_t[kLines / 2 + 1][kWord];
/// [line][channel]
using SumColumn = int32_t[kLines][kWord];

/// The most columns of sums in a tile.
inline size_t sum_columns(const Window& window) {
  return smaller(kColumns - kSide + 1, smaller(window.y.output, window.x.output));
}

}  // namespace rt::kernels::RT_ISA
