// The table of integer products: all that a new instruction set has to write by hand.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block_panel.h"
#include "kernels/tile.h"

namespace rt::kernels {

/// sums [rows, 16·panels] = inputs [rows, depth] × weights, in wrapping int32 arithmetic.
struct IntegerGemm {
  /// Each row can be read up to the next multiple of 16; what lies past `depth` meets zero weights.
  const uint8_t* inputs;
  size_t input_stride;
  /// NK16n4k, with this many bytes from one panel to the next.
  const int8_t* weights;
  size_t panel_stride;
  /// Dense.
  int32_t* sums;
  /// At most the kernel's tile.
  size_t rows, panels, depth;
  /// Whether to add to what `sums` holds.
  bool accumulate;
};

/// The commonest output stage, for a microkernel to apply itself:
///   whole = sum + offsets[n] - weight_zeros[n]·input_sums[row]
///   v = fma(residual - residual_zero, residual_scale, fma(whole, scales[n], bias[n]))
///   result = clamp(rne(clamp(v, min, max)) + zero, 0, 255)
/// Whatever the sums, |v| is below 2³¹. The pointers are at the first row and column of the
/// product, and all but `scales` and `result` may be null.
struct ByteResult {
  static constexpr size_t kColumnStep = 8;

  const int32_t* offsets;
  const int32_t* weight_zeros;
  const int32_t* input_sums;
  const float* scales;
  const float* bias;
  const uint8_t* residual;
  uint8_t* result;
  /// From one row of the residual or the result to the next.
  size_t stride;
  /// A multiple of kColumnStep.
  size_t columns;
  float residual_scale, min, max;
  int32_t residual_zero, zero;
};

struct IntegerGemmKernel {
  GemmTile tile;
  void (*multiply)(const IntegerGemm&);
  /// Optional: rewrites rows of `depth` inputs, a multiple of 16, into the form that `multiply`
  /// reads, which takes `packed_size` bytes for each input.
  void (*pack)(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
               uint8_t* packed) = nullptr;
  size_t packed_size = 0;
  /// Optional: multiplies and finishes any number of columns, over a depth above zero. It ignores
  /// `panels` and `accumulate`, and takes `sums` as room for the rows of one panel.
  void (*multiply_to_bytes)(const IntegerGemm&, const ByteResult&) = nullptr;
};

/// sums [rows, 16·panels] = inputs [rows, depth] × weights [panels][depth / 2][16][2], in wrapping
/// int32 arithmetic.
struct WordGemm {
  const int16_t* inputs;
  size_t input_stride;
  /// Aligned to 64 bytes.
  const int16_t* weights;
  int32_t* sums;
  size_t rows, panels, depth;
  bool accumulate;
};

/// Where a headroom of 0, 4, 8 or 16 stands in a table.
constexpr size_t headroom_index(int headroom) { return headroom == 16 ? 3 : headroom / 4 % 3; }

/// Times in any one unit, for one input channel, one output channel, or one pair of them.
struct WinogradCosts {
  /// Of a pixel in the direct form, for each headroom.
  uint32_t direct[4];
  /// Of a tile: its products, and the transforms of its inputs and its sums.
  uint32_t products, inputs, sums;
  /// Of transforming the weights, which each block of tiles does anew.
  uint32_t weights;
};

/// The steps of kernels/drivers/winograd.cpp. A transformed array has a matrix for each of the 36
/// points, `point_stride` elements apart. Channels come in multiples of 16.
struct WinogradKernels {
  /// The largest WordGemm. Its rows are tiles of pixels, and its depth is channels.
  GemmTile tile;
  WinogradCosts costs;
  /// From [tiles][6][6][channels] to matrices [tiles, channels]. Here alone there may be any number
  /// of channels: the matrices get the next multiple of 16, and so far is read from each pixel.
  void (*transform_inputs)(const uint8_t* patches, size_t tiles, size_t channels, int16_t* to,
                           size_t point_stride);
  /// From some channels of an NK16n4k panel, whose nine taps are `tap_stride` bytes apart, to the
  /// weights of a WordGemm.
  void (*transform_weights)(const int8_t* weights, size_t tap_stride, size_t channels, int16_t* to,
                            size_t point_stride);
  void (*multiply)(const WordGemm&);
  /// From matrices [tiles, width] to the sums of four lines of pixels, [4][4·tiles][width].
  void (*transform_sums)(const int32_t* sums, size_t point_stride, size_t tiles, size_t width,
                         int32_t* to);
};

/// Shortcuts for kernels/drivers/block_product.cpp, which scale each block while its sums are in
/// registers. Without them the driver calls the GEMM for each block.
struct BlockKernels {
  /// For each headroom, or null. `weight_sums` is room for [blocks][16].
  void (*multiply[4])(const BlockRows&, const BlockPanel&, int32_t* weight_sums, BlockTotals);
  /// For one row whose zero points are 128, and weights of four bits.
  void (*multiply_nibbles)(const BlockRows&, const BlockPanel&, float* totals);
};

struct PairKernels;

struct IntegerKernels {
  /// For each headroom.
  IntegerGemmKernel gemm[4];
  DepthwiseTile depthwise_tile;
  void (*depthwise)(const Depthwise&);
  /// For a set that multiplies int16 at least half as fast as bytes, and has a large cache.
  const WinogradKernels* winograd = nullptr;
  const BlockKernels* blocks = nullptr;
  /// For a set with vectors and a dot product of int16.
  const PairKernels* pairs = nullptr;
  /// Optional: adds up `depth` bytes of each row, which can be read up to the next multiple of 16,
  /// onto its element of `sums`.
  void (*add_row_sums)(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                       int32_t* sums) = nullptr;
};

}  // namespace rt::kernels
