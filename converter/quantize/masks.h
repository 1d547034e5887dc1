// A mask hides elements behind infinity. No 256 steps can span that and still tell the other
// elements apart. A finite mask, such as BERT's -10000, needs no rule: a softmax reads floats, so
// all that leads up to it stays float, and anywhere else the number is data like any other.
#pragma once

#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// For each value, by id, whether an infinite constant can show in it.
std::vector<bool> find_masked(const Graph& graph);

/// Replaces the infinite elements of x by ±`limit`, and leaves all others as they are.
Value bound_mask(Value x, float limit);

}  // namespace rt::converter
