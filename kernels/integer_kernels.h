// The table of integer products: all that a new instruction set has to write by hand.
#pragma once

#include <cstddef>
#include <cstdint>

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

struct IntegerGemmKernel {
  GemmTile tile;
  void (*multiply)(const IntegerGemm&);
  /// Optional: rewrites rows of `depth` inputs, a multiple of 16, into the form that `multiply`
  /// reads, which takes `packed_size` bytes for each input.
  void (*pack)(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
               uint8_t* packed) = nullptr;
  size_t packed_size = 0;
};

/// sums [rows, 16] = inputs [rows, depth] × weights [depth / 2][16][2], in wrapping int32
/// arithmetic.
struct WordGemm {
  const int16_t* inputs;
  size_t input_stride;
  /// Aligned to 64 bytes.
  const int16_t* weights;
  int32_t* sums;
  size_t rows, depth;
  bool accumulate;
};

/// The steps of kernels/drivers/winograd.cpp. A transformed array has a matrix for each of the 36
/// points, `point_stride` elements apart. Channels come in multiples of 16.
struct WinogradKernels {
  /// From [tiles][6][6][channels] to matrices [tiles, channels].
  void (*transform_inputs)(const uint8_t* patches, size_t tiles, size_t channels, int16_t* to,
                           size_t point_stride);
  /// From some channels of an NK16n4k panel, whose nine taps are `tap_stride` bytes apart, to the
  /// weights of a WordGemm.
  void (*transform_weights)(const int8_t* weights, size_t tap_stride, size_t channels, int16_t* to,
                            size_t point_stride);
  void (*multiply)(const WordGemm&);
  /// From matrices [tiles, 16] to the sums of four lines of pixels, [4][4·tiles][16].
  void (*transform_sums)(const int32_t* sums, size_t point_stride, size_t tiles, int32_t* to);
};

struct IntegerKernels {
  /// For weights with a headroom of 0, 4, 8 and 16.
  IntegerGemmKernel gemm[4];
  DepthwiseTile depthwise_tile;
  void (*depthwise)(const Depthwise&);
  /// For a set that multiplies int16 at least half as fast as bytes, and has a large cache.
  const WinogradKernels* winograd = nullptr;
};

}  // namespace rt::kernels
