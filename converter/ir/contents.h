// Exporters compute shapes with ordinary operators on small tensors. Following those elements as
// formulas turns such a computation into the sizes of a Reshape or Slice, and leaves it dead.
#pragma once

#include <optional>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// See Value::contents().
std::optional<std::vector<Size>> contents_of(const Constant& constant);
std::optional<std::vector<Size>> contents_of(const Node& node, const Type& output);

/// Requires that all the contents are numbers.
Constant constant_from(const std::vector<Size>& contents, const Type& type);

}  // namespace rt::converter
