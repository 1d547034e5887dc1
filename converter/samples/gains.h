#pragma once

#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// A gain is a float that only multiplies or divides a whole tensor, as a speed or a temperature
/// does. A value of 1 suits it, and so does 0 if that tensor is random noise.
///
/// If the input holds a few gains and nothing else, this tells of each whether it scales noise.
/// Otherwise it is empty.
std::vector<bool> find_gains(const Graph& graph, Value input);

}  // namespace rt::converter
