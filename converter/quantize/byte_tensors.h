#pragma once

#include <vector>

#include "converter/quantize/plan.h"

namespace rt::converter {

/// For each value, by id, whether it should exist only as bytes. That holds where it can be made in
/// int8 and every user can read it so. Any other tensor stays float, and a product that needs it
/// quantizes a copy.
std::vector<bool> find_byte_tensors(const Graph& graph, const Plan& plan, const Ranges& ranges);

}  // namespace rt::converter
