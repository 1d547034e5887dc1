// The table of float products. Every sum is one FMA chain in ascending k, so neither the tile nor
// the vector width shows in the bits.
#pragma once

#include <cstddef>

#include "kernels/output_stage.h"
#include "kernels/tile.h"

namespace rt::kernels {

/// c [rows, 16·panels] = a [rows, depth] × b [depth, 16·panels]. Strides count floats, and nothing
/// needs more than a float's alignment.
struct FloatGemm {
  const float* a;
  size_t a_stride;
  /// Element (k, n) is `b[n / 16 * panel_stride + k * b_stride + n % 16]`. For a row-major matrix
  /// `panel_stride` is 16; for NK16n, which is faster, `b_stride` is.
  const float* b;
  size_t b_stride, panel_stride;
  float* c;
  size_t c_stride;
  /// Any sizes, but it is fastest with a depth of a few hundred at most and rows in twelves.
  size_t rows, panels, depth;
  /// Whether each chain continues from what `c` holds instead of starting from zero.
  bool accumulate;
  /// Whether the last eight columns are padding, which the kernel may then leave unwritten.
  bool ends_in_half = false;
};

struct LineKernels;

struct FloatKernels {
  GemmTile gemm_tile;
  void (*gemm)(const FloatGemm&);
  DepthwiseTile depthwise_tile;
  void (*depthwise)(const Depthwise&);
  /// Null in a set without vectors.
  const LineKernels* lines;
  /// The output stage of every product, the integer ones too.
  void (*finish)(const OutputStage&, const SumTile&);
  /// Whether generic/requantize.h can do the whole stage, for sums of at most `depth` products.
  bool (*can_requantize)(const OutputStage&, float depth);
};

}  // namespace rt::kernels
