// What the patterns of --keep-float stand for.
#pragma once

#include <string>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The names of the layers to leave in float. The graph must be as imported, since fusions drop
/// names. Refuses a pattern that matches nothing.
///
/// A pattern that names no layer with weights stands for the layers of the module of that name.
/// Failing that, it stands for the layer before each node that it names, if the node might be
/// fused into that layer or compute on its bytes.
std::vector<std::string> names_to_keep(const Graph& graph,
                                       const std::vector<std::string>& patterns);

}  // namespace rt::converter
