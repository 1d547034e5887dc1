#pragma once

#include "converter/ir/graph.h"

namespace rt::converter {

/// Readies a graph to be written. A state is overwritten at the end of a run, so no result may be
/// that very tensor. Only a cache is its own next value.
void copy_results_of_states(Graph& graph);

}  // namespace rt::converter
