#pragma once

#include <algorithm>
#include <span>

#include "converter/lower/blocks.h"
#include "converter/passes/integer_product.h"

namespace rt::converter {

/// Rounds finite float weights [..., K] to int8, with a scale for each row of K. The result has at
/// least the given headroom (0, 4, 8 or 16), which schema/graph.fbs defines.
IntegerWeights round_weights(const Constant& weights, int headroom);

/// The sixteen values of a block of 4 bits: (q - zero) * scale for q from -8 to 7.
struct Grid {
  float scale = 1;
  float zero = 0;

  /// q - zero for the value nearest to a weight, given the weight over the scale.
  float steps(float scaled) const {
    // Adding this leaves no bits for a fraction, and is much quicker than a call of rint().
    constexpr float kRounder = 0x1.8p23F;
    return std::min(7 - zero, std::max(-8 - zero, scaled)) + kRounder - kRounder;
  }
};

/// Rounds finite float weights [N, K] with a scale for each block: to 8 bits with that headroom, or
/// to 4 with zero points. For 4 bits, `importance` may say what a squared error in each of the K
/// columns costs, up to 1.
lower::BlockWeights round_blocks(const Constant& weights, int bits, int block, int headroom,
                                 std::span<const float> importance = {});

}  // namespace rt::converter
