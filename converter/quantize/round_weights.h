#pragma once

#include "converter/passes/integer_product.h"

namespace rt::converter {

/// Rounds finite float weights [..., K] to int8, with a scale for each row of K. The result has at
/// least the given headroom (0, 4, 8 or 16), which schema/graph.fbs defines.
IntegerWeights round_weights(const Constant& weights, int headroom);

}  // namespace rt::converter
