// Training and pruning leave channels that are the same for every input, or that no later layer
// gives a weight. Those cost as much time as any other.
#pragma once

#include <memory>

#include "converter/ir/graph.h"
#include "converter/targets/target.h"

namespace rt::converter {

/// Removes such channels, and adds what they gave to the offsets or biases of the layers that read
/// them. Some stay, to fill the target's last granule. Tells how many are gone.
///
/// Among uint8 tensors, the results keep every bit. With `floats` it treats float tensors too. That
/// keeps the results up to rounding, but an infinity no longer turns into NaN by meeting a weight
/// of zero.
size_t remove_constant_channels(std::unique_ptr<Graph>& graph, const Target& target, bool floats);

}  // namespace rt::converter
