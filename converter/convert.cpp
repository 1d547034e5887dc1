#include "converter/convert.h"

#include "converter/frontends/frontend.h"
#include "converter/passes/passes.h"
#include "converter/quantize/quantize.h"

namespace rt::converter {
namespace {

/// A state is overwritten at the end of a run, so no result may be that very tensor.
void copy_results_of_states(Graph& graph) {
  for (const State& state : graph.states) {
    for (Port& port : graph.outputs) {
      if (port.value == state.current) port.value = graph.copy(port.value);
    }
    for (State& other : graph.states) {
      if (other.next == state.current) other.next = graph.copy(other.next);
    }
  }
}

}  // namespace

std::unique_ptr<Graph> convert(const std::filesystem::path& model, const Options& options) {
  std::unique_ptr<Graph> graph = import_model(model, options.inputs);
  optimize(graph);
  quantize_graph(graph, options);
  copy_results_of_states(*graph);
  for (const auto& [key, value] : options.metadata) graph->metadata[key] = value;
  return graph;
}

}  // namespace rt::converter
