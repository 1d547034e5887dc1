// The table of integer products: all that a new instruction set has to write by hand.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block_panel.h"
#include "kernels/costs.h"
#include "kernels/output_stage.h"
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
  /// Whether the sums are to be those of the inputs less the kernel's `input_shift`.
  bool shifted;
};

struct IntegerGemmKernel {
  GemmTile tile;
  void (*multiply)(const IntegerGemm&);
  /// Optional: rewrites rows of `depth` inputs, a multiple of 16, into the form that `multiply`
  /// reads, which takes `packed_size` bytes for each input.
  void (*pack)(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
               uint8_t* packed) = nullptr;
  size_t packed_size = 0;
  /// Optional: multiplies with the Epilogue of generic/requantize.h fused in, for a stage that
  /// only_clamps() and a depth above zero. It ignores `panels` and `accumulate`, and may use `sums`
  /// as room for a tile. The SumTile has any multiple of `fused_step` columns.
  void (*multiply_fused)(const IntegerGemm&, const OutputStage&, const SumTile&) = nullptr;
  size_t fused_step = 0;
  /// A kernel that multiplies only signed values subtracts this from the inputs. It saves the work
  /// of correcting for that if the caller asks for `shifted` sums.
  int32_t input_shift = 0;
};

/// Where the transformed inputs of a block of tiles lie. The tiles are cut into strips, and the
/// array is [6 rows of points][strips][6 points][channels / kChunk][height][kChunk], which is the
/// order in which the products read it.
struct WinogradLayout {
  static constexpr size_t kChunk = 32;

  /// The tiles in each strip. The last strip may leave some places empty.
  size_t height;
  /// In elements.
  size_t point_stride, row_stride;
};

/// The products of one row of six points, for one panel and a range of channels.
struct WinogradRow {
  /// At the row's first strip and the first of the channels.
  const int16_t* inputs;
  WinogradLayout layout;
  /// [tiles][36], at the row's first point.
  const int32_t* input_terms;
  /// As `transform_weights` gives them.
  const int16_t* weights;
  /// [tiles][WinogradKernels::row_sums][16]
  int32_t* sums;
  size_t tiles, channels;
  /// Whether to add to what `sums` holds.
  bool accumulate;
  /// The kernel prefetches this many bytes of the weights that will be transformed next.
  uintptr_t prefetch;
  size_t prefetch_bytes;
};

/// The steps of kernels/drivers/winograd.cpp. Channels come in multiples of 16.
struct WinogradKernels {
  /// The rows are tiles of pixels, and `row_step` of them make the highest strip. The depth is the
  /// most channels of a WinogradRow.
  GemmTile tile;
  WinogradCosts costs;
  /// Transforms the 6×6 pixels of one tile. Each can be read up to the end of its last chunk.
  /// `terms` is room for a number for each point, if `multiply` needs one.
  void (*transform_inputs)(const uint8_t* const* pixels, size_t channels, int16_t* to,
                           const WinogradLayout&, int32_t* terms);
  /// From some channels of an NK16n4k panel, whose nine taps are `tap_stride` bytes apart, to one
  /// row of points. That takes 6·16 elements for each channel, aligned to 64 bytes. After them is
  /// room for an int32 for each point and column.
  void (*transform_weights[6])(const int8_t* weights, size_t tap_stride, size_t channels,
                               int16_t* to);
  void (*multiply)(const WinogradRow&);
  /// From the sums of six rows, `row_stride` apart, to one panel of four lines of pixels,
  /// [4][4·tiles][width].
  void (*transform_sums)(const int32_t* sums, size_t row_stride, size_t tiles, size_t width,
                         int32_t* to);
  /// The sums of a tile and a column in each row: 4 if `multiply` transforms the six points back
  /// along the row, or 6 if it leaves that to `transform_sums`.
  size_t row_sums = 4;
  /// Optional: copies the weights that the six `transform_weights` are about to take, into an order
  /// that suits them. They then get the copy.
  void (*reorder_weights)(const int8_t* weights, size_t tap_stride, size_t channels,
                          int8_t* to) = nullptr;
  /// The most tiles times channels whose transformed inputs, of 72 bytes each, are held at a time:
  /// by one thread, and by all together if they share the cache that is to hold them.
  size_t thread_elements = 8192, shared_elements = SIZE_MAX;
  /// Optional: kernels that are faster on some of the set's CPUs, and whether this CPU is one.
  const WinogradKernels* variant = nullptr;
  bool (*prefers_variant)() = nullptr;
};

/// Microkernels for kernels/drivers/block_product.cpp, which scale each block while its sums are in
/// registers. Without them the driver calls the GEMM for each block.
struct BlockKernels {
  /// Of the weights that `multiply` takes.
  int least_headroom;
  /// Takes `count` panels, whose weights and scales follow one another. `weight_sums` is room for
  /// [count][blocks][16].
  void (*multiply)(int headroom, const BlockRows&, const BlockPanel& first, size_t count,
                   int32_t* weight_sums, BlockTotals);
  /// For one row whose zero points are 128, and weights of four bits.
  void (*multiply_nibbles)(const BlockRows&, const BlockPanel&, float* totals);
};

struct OwnRoute;
struct PackedBlockKernels;
struct PackedDepthwiseKernels;
struct PairKernels;

/// A set must give the first three. Each of the others switches on a fast path of the drivers.
struct IntegerKernels {
  /// For each headroom.
  IntegerGemmKernel gemm[4];
  DepthwiseTile depthwise_tile;
  void (*depthwise)(const Depthwise&);
  /// For a set that multiplies int16 at least half as fast as int8, and has an L2 cache.
  const WinogradKernels* winograd = nullptr;
  const BlockKernels* blocks = nullptr;
  /// In place of `blocks`.
  const PackedBlockKernels* packed_blocks = nullptr;
  /// For a set with vectors and a dot product of int16.
  const PairKernels* pairs = nullptr;
  /// In place of `pairs`, for a set with vectors of 128 bits.
  const PackedDepthwiseKernels* packed_depthwise = nullptr;
  /// Optional: adds up `depth` bytes of each row, which can be read up to the next multiple of 16,
  /// onto its element of `sums`.
  void (*add_row_sums)(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                       int32_t* sums) = nullptr;
  /// For a set whose core is too small to afford the drivers; see own_route.h.
  const OwnRoute* own_convolution = nullptr;
  const OwnRoute* own_depthwise = nullptr;
};

}  // namespace rt::kernels
