// The integer depthwise kernels, which all sets share.
#pragma once

#include "kernels/depthwise_kernels.h"
#include "kernels/tile.h"

namespace rt::kernels {

/// Rows of sums that include the offsets, for a panel of channels or for half of one.
struct PanelSums {
  const int32_t* sums;
  size_t stride, rows;
  size_t first_channel, channels;
  /// At the first of the rows and of the channels.
  uint8_t* result;
};

/// A set's requantization, for a stage that only_clamps(), with scales and without a residual.
struct PanelWriter {
  void (*write)(const void* context, const OutputStage&, const PanelSums&);
  const void* context;
};

namespace simd128 {

void integer_depthwise(const Depthwise& operands);

// The steps of PackedDepthwiseKernels.
bool takes_window(const Window& window);
void prepare_tile(const PackedTile& tile, const int8_t* weights);
void pack_tile(const PackedTile& operands);
void multiply_tile(const PackedTile& tile, PanelWriter writer);

}  // namespace simd128
}  // namespace rt::kernels
