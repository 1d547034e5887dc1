#pragma once

#include "converter/ir/graph.h"

namespace rt::converter {

/// A simpler value that equals the node's output bit for bit, or an absent one. These rewrites pay
/// whoever else uses the node's inputs, so they are made as each node is added.
Value shortcut(Graph& graph, const Node& node, const Type& output);

}  // namespace rt::converter
