// Describes each layer of a conversion, for the summary and the report.
#pragma once

#include <vector>

#include "converter/quantize/outcome.h"
#include "converter/quantize/search.h"

namespace rt::converter {

/// How the layers of a graph came by their precision.
struct Decisions {
  /// Before the search, and after it.
  Plan first, final;
  Reasons left_out;
  std::map<const Node*, Harm> harms;
};

/// The nodes that have weights, or are in the first plan, in order.
std::vector<const Node*> layers_of(const Graph& graph, const Plan& first);

LayerOutcome describe_layer(const Node& node, const Decisions& decisions);

/// The relative error that rounding alone gives the weights of a node.
double weight_error(const Node& node, Choice choice);

}  // namespace rt::converter
