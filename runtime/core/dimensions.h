// From the shapes of the inputs, and the counts that Trim nodes read, to the value of every size
// expression.
#pragma once

#include <span>

#include "runtime/core/step.h"

namespace rt {

/// The value of an expression that is an operation, given those of its operands.
int64_t combine(const schema::Expression& expression, int64_t a, int64_t b);

/// Checks a shape against what one input allows, whatever the other inputs are.
Status check_input_shape(const File& file, size_t input, const Shape& shape);

/// The index of a dimension that the caller may set to `value`: one that no input or Trim sets.
Result<size_t> find_free_dimension(const File& file, std::string_view name, int64_t value);

/// Sets `dimensions` from the inputs' shapes, or else to the `chosen` values, and the frame's sizes
/// from those. Refuses inputs that disagree about a dimension.
Status bind_dimensions(const RunFrame& frame, std::span<const int64_t> chosen,
                       std::span<int64_t> dimensions);

/// Sets the dimension of a Trim from its count, which must have been computed, and updates the
/// frame's sizes.
Status bind_count(const RunFrame& frame, const Step& trim, std::span<int64_t> dimensions);

}  // namespace rt
