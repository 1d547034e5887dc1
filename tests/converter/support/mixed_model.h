// A small model with int8 convolutions and a transformer layer, large enough to use several
// threads.
#pragma once

#include "tests/converter/support/run_graph.h"

namespace rt::test {

/// Takes "image" float32 [1, side, side, 32] and "ids" int32 [1, tokens]. Gives "features"
/// [1, ceil(side / 2), ceil(side / 2), 32] and "states" [1, tokens, 64]. Its weights are the same
/// for any ranges.
std::vector<std::byte> mixed_model(converter::Range side, converter::Range tokens);

Tensors mixed_inputs(int64_t side, int64_t tokens);

}  // namespace rt::test
