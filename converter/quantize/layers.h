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
  std::map<const Node*, Sensitivity> sensitivities;
};

std::vector<const Node*> layers_of(const Graph& graph);

/// One for each of layers_of(). With `explain`, each has its weight error.
std::vector<LayerOutcome> describe_layers(const Target& target, const Graph& graph,
                                          const Decisions& decisions, bool explain);

}  // namespace rt::converter
