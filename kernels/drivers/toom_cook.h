// Float convolutions along a line by the Toom-Cook algorithm, which is Winograd's minimal filtering
// in one dimension. runtime/core/ops/conv.h has the formula.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/drivers/product.h"

namespace rt::kernels {

/// What such a convolution has besides its Product, whose weights are a matrix for each point.
struct ToomCook {
  /// A tile has this many inputs, and gives this many outputs.
  size_t points, outputs;
  /// How many consecutive tiles of inputs meet the weights.
  size_t segments;
  /// [points, points] and [outputs, points].
  const float* input_transform;
  const float* output_transform;
  /// Null, or for each channel the factor of its negative inputs.
  const float* slopes;
};

/// For each thread. It does not depend on the number or the length of the lines.
uint64_t toom_cook_scratch(const KernelSet& kernels, const Product& product, const ToomCook& form);

/// The window must be one line high, with no stride. The input must have a channel.
void convolve_toom_cook(const Context& context, const Product& product, const ToomCook& form);

}  // namespace rt::kernels
