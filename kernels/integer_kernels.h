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

struct IntegerKernels {
  /// For weights with a headroom of 0, 4, 8 and 16.
  IntegerGemmKernel gemm[4];
  DepthwiseTile depthwise_tile;
  void (*depthwise)(const Depthwise&);
};

}  // namespace rt::kernels
