#include "converter/convert.h"

#include "converter/frontends/frontend.h"
#include "converter/passes/passes.h"
#include "converter/quantize/quantize.h"
#include "runtime/ops/table.h"

namespace rt::converter {
namespace {

/// Whether some operator updates each value in place, by its id.
std::vector<bool> find_caches(const Graph& graph) {
  std::vector<bool> caches(graph.value_count());
  for (const Node* node : graph.nodes()) {
    unsigned updated = ops::find_operator(node->op)->caches;
    for (size_t i = 0; updated != 0; ++i, updated >>= 1) {
      if ((updated & 1) != 0 && node->input(i)) caches[node->input(i).id()] = true;
    }
  }
  return caches;
}

/// A state is overwritten at the end of a run, so no result may be that very tensor. Only a cache
/// is its own next value.
void copy_results_of_states(Graph& graph) {
  const std::vector<bool> caches = find_caches(graph);
  for (const State& state : graph.states) {
    if (caches[state.current.id()]) continue;
    for (Port& port : graph.outputs) {
      if (port.value == state.current) port.value = graph.copy(port.value);
    }
    for (State& other : graph.states) {
      if (other.next == state.current) other.next = graph.copy(other.next);
    }
  }
}

}  // namespace

Conversion convert(const std::filesystem::path& model, const Options& options,
                   const ImageOptions& images) {
  std::unique_ptr<Graph> graph = import_model(model, options.inputs);
  optimize(graph);
  Outcome outcome = quantize_graph(graph, options, images);
  copy_results_of_states(*graph);
  for (const auto& [key, value] : options.metadata) graph->metadata[key] = value;
  return {std::move(graph), std::move(outcome)};
}

}  // namespace rt::converter
