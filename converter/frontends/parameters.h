// Operands that say what an operator does, such as a shape or some axes. `what` names the operand
// in a refusal.
#pragma once

#include <string_view>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The elements, which must be whole numbers. Those that depend on data become dimensions.
std::vector<Size> known_sizes(Value operand, std::string_view what);
/// The same for the starts or ends of a slice; see lower::computed_positions().
std::vector<Size> known_positions(Value operand, std::string_view what);
/// Refuses a size that depends on a free dimension, or on data.
std::vector<int64_t> fixed_numbers(const std::vector<Size>& sizes, std::string_view what);

}  // namespace rt::converter
