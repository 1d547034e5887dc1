// Operands that say what an operator does, such as a shape or some axes, and so must be known at
// conversion. `what` names the operand in a refusal.
#pragma once

#include <string_view>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The elements, which must be whole numbers that are constants or follow from shapes.
std::vector<Size> known_sizes(Value operand, std::string_view what);
/// Refuses a size that depends on a free dimension.
std::vector<int64_t> fixed_numbers(const std::vector<Size>& sizes, std::string_view what);

}  // namespace rt::converter
