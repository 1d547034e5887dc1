// The sizes that the set's kernels and its scratch both follow from; see kernels/set_plan.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/own_route.h"
#include "kernels/packing.h"
#include "kernels/tile.h"

namespace rt::kernels::RT_ISA {

/// The bytes in a vector, and its lanes of int32.
inline constexpr size_t kVectorBytes = 16, kQuad = 4;
static_assert(kVectorBytes == kDepthStep);

/// The rows whose sums a matrix product holds in registers.
inline constexpr size_t kTrio = 3;

// The drivers take about 4 KB of scratch for these tiles.
inline constexpr GemmTile kGemmTile{
    .rows = 4 * kTrio, .row_step = kTrio, .columns = kPanel, .depth = 128};
inline constexpr DepthwiseTile kDepthwiseTile{.pixels = 4, .channels = 64};

/// The scratch of a convolution holds these arrays, in this order.
struct ConvolutionSizes {
  [[gnu::noinline]] explicit ConvolutionSizes(const QuantizedProduct& product);

  size_t input_bytes() const { return in_place ? 0 : block_rows * vectors * kVectorBytes; }
  size_t weight_bytes() const { return block_rows < kTrio ? 0 : kQuad * vectors * kVectorBytes; }
  /// The sum of each row's inputs, and then a quad of sums for each row, or a panel for one.
  size_t sum_bytes() const { return (block_rows * (1 + kQuad) + kPanel) * sizeof(int32_t); }

  /// Of one group's matrix of inputs.
  size_t rows, depth, vectors;
  /// Whether the image is that matrix, and its rows are whole vectors.
  bool in_place;
  size_t block_rows;
};

/// A depthwise convolution takes this many channels at a time, as int16.
inline constexpr size_t kOctet = 8;
/// The most outputs of a tile at a stride of 1: along its lines, and across them.
inline constexpr size_t kTileLength = 32, kTileLines = 8;

using TapWeights = int16_t[kOctet];
using SumLine = int32_t[kTileLength][kOctet];

/// The scratch of a depthwise convolution holds each tap's weights, these inputs and a SumLine.
size_t tile_input_bytes(const Window& window);

}  // namespace rt::kernels::RT_ISA
