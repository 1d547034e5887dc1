#pragma once

#include <cstddef>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// The bytes of an .rtm file, which the runtime's verifier has accepted. The file's operators are
/// graph.nodes(), in that order.
std::vector<std::byte> write_model(const Graph& graph);

}  // namespace rt::converter
