// What the kernels of kernels/drivers/block_product.h work on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rt::kernels {

/// The weights of 16 output channels.
struct BlockPanel {
  /// NK16n4k or NK16n4k4b.
  const void* weights;
  /// [blocks][16]
  const float* scales;
  /// The same, for four bits only. Null stands for zeros.
  const int8_t* zeros;
  /// Multiples of 16. The last block may be short.
  size_t depth, block;
};

/// Quantized rows.
struct BlockRows {
  /// [1 + count][depth]. The first row is all ones, so that its products are the sums of the
  /// weights.
  const uint8_t* bytes;
  size_t count, blocks;
  /// [count][blocks]
  const float* scales;
  const int32_t* zeros;
  /// [blocks]: Σ (byte - zero). Only set for a lone row that meets weights of four bits.
  const int32_t* sums;
};

/// Rows of 16 floats, to which each block is added in turn.
struct BlockTotals {
  float* data;
  size_t stride;
};

}  // namespace rt::kernels
