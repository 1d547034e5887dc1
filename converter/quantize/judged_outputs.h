#pragma once

#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The float tensors by which to judge a plan: as a rule, the outputs that it can change.
/// A slight error may reorder or resize what was picked by rank, as by TopK, ArgMax or
/// NonMaxSuppression, so such an output is judged by the floats that it was picked from. A
/// classifier is judged by its logits.
std::vector<Port> judged_outputs(const Graph& graph);

}  // namespace rt::converter
