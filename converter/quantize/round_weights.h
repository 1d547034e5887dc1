#pragma once

#include "converter/lower/blocks.h"
#include "converter/passes/integer_product.h"

namespace rt::converter {

/// Rounds finite float weights [..., K] to int8, with a scale for each row of K. The result has at
/// least the given headroom (0, 4, 8 or 16), which schema/graph.fbs defines.
IntegerWeights round_weights(const Constant& weights, int headroom);

/// Rounds finite float weights [N, K] with a scale for each block: to 8 bits with that headroom, or
/// to 4 with zero points.
lower::BlockWeights round_blocks(const Constant& weights, int bits, int block, int headroom);

}  // namespace rt::converter
