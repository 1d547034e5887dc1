// Products of float rows, quantized a block at a time, with integer weights.
// runtime/core/ops/blocks.h defines what they compute.
#pragma once

#include "kernels/block_panel.h"
#include "kernels/context.h"
#include "kernels/output_stage.h"

namespace rt::kernels {

/// The integer sum of a longer block could overflow.
inline constexpr int kMaxBlock = 32768;

/// A matrix [N, depth].
struct BlockMatrix {
  /// NK16n4k for 8 bits, and NK16n4k4b for 4.
  const void* weights = nullptr;
  int bits = 8;
  int headroom = 0;
  /// Neither is 0, and `block` is a multiple of 16.
  size_t depth = 0, block = 0;
  /// [N/16][blocks][16]
  const float* scales = nullptr;
  /// Optional for 4 bits, in the shape of the scales.
  const int8_t* zeros = nullptr;

  BlockPanel panel(size_t index) const;
  /// Writes the `depth` floats that a row stands for.
  void dequantize_row(size_t row, float* floats) const;
};

struct BlockProduct {
  const float* input = nullptr;
  size_t rows = 0;
  /// With 4 bits, the input may also be multiplied as it is.
  bool quantize_input = true;
  BlockMatrix matrix;
  /// Is given float sums.
  OutputStage output;
};

/// The result must not be empty.
void multiply_blocks(const Context& context, const BlockProduct& product);
/// Bytes for each thread. It follows no pointer.
uint64_t multiply_blocks_scratch(const KernelSet& kernels, const BlockProduct& product);

}  // namespace rt::kernels
