// Puts the runtime's own operators to work on nodes of the IR. There is no second interpreter.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The types of the node's outputs, by the operator's shape rule.
std::vector<Type> infer(const Node& node);

/// Runs the node on `inputs` in place of its own. Its sizes must be numbers, and it may not be an
/// operator with packed weights.
std::vector<Constant> evaluate(const Node& node, std::span<const Constant* const> inputs,
                               std::span<const Type> outputs);

/// The node's outputs, if they are known at conversion and worth storing.
std::optional<std::vector<Constant>> fold(const Node& node, std::span<const Type> outputs);

/// The same elements in another type, as the Cast operator converts them.
Constant converted(const Constant& constant, DType dtype);

/// Refuses a shape that depends on a dimension.
Shape fixed_shape(const Sizes& shape);

}  // namespace rt::converter
