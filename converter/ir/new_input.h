#pragma once

#include <functional>
#include <memory>

#include "converter/ir/graph.h"

namespace rt::converter {

/// A copy of the graph in which an input has another type, and is not quantized. `adapt` makes from
/// it a value of the old type, for the nodes that read it.
std::unique_ptr<Graph> with_new_input(const Graph& graph, size_t index, const Type& type,
                                      const std::function<Value(Value)>& adapt);

}  // namespace rt::converter
