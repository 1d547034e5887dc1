// Microkernels for kernels/drivers/block_product.cpp that pack the quantized rows into a form of
// their own, and keep the totals in registers from the first block to the last.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block_panel.h"
#include "kernels/inline.h"
#include "kernels/packing.h"

namespace rt::kernels {

/// The longest block that the kernels take. The sum of its weights fits an int16, and that of its
/// products stays below 2^22.
inline constexpr size_t kMaxPackedBlock = 128;

/// Blocks to quantize, which follow one another in each array.
struct BlockRun {
  RT_INLINE BlockRun after(size_t blocks) const {
    return {x + blocks * length,
            y + blocks * length,
            scales + blocks,
            zeros + blocks,
            count - blocks,
            length,
            symmetric};
  }

  const float* x;
  uint8_t* y;
  float* scales;
  int32_t* zeros;
  size_t count, length;
  /// For weights of 4 bits.
  bool symmetric;
};

/// totals [rows, 16·panels] = packed rows × weights.
struct PackedBlockProduct {
  /// Aligned to 16 bytes, as is `room`.
  std::byte* packed;
  size_t rows;
  int bits;
  /// The weights, scales and zero points of the other panels follow those of the first.
  BlockPanel first;
  size_t panels, blocks;
  /// For one panel's weights in another form, and their sums.
  std::byte* room;
  /// Is written, and not read.
  BlockTotals totals;
};

RT_INLINE constexpr uint64_t packed_rows_bytes(uint64_t rows, uint64_t depth, uint64_t blocks) {
  return (rows + 4) * (depth + 24 * blocks);
}
RT_INLINE constexpr uint64_t panel_room_bytes(uint64_t depth, uint64_t blocks) {
  return kPanel * (depth + 4 * blocks);
}

struct PackedBlockKernels {
  /// Optional: quantizes blocks from the first on, and tells how many. It may stop before a block
  /// whose scale is not a normal number, or a few earlier, and refuse an odd length.
  size_t (*quantize)(const BlockRun&);
  /// Fills `packed`. It does not read the row of ones, and ignores `panels` and `totals`.
  void (*pack)(const BlockRows&, const PackedBlockProduct&);
  void (*multiply)(const PackedBlockProduct&);
};

}  // namespace rt::kernels
