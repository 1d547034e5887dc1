#include "converter/convert.h"

#include "converter/frontends/frontend.h"
#include "converter/passes/passes.h"
#include "converter/quantize/quantize.h"
#include "converter/writer/writer.h"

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

std::vector<std::byte> convert(const std::filesystem::path& model, const Options& options) {
  return convert(import_model(model, options.inputs), options);
}

std::vector<std::byte> convert(std::unique_ptr<Graph> graph, const Options& options) {
  optimize(graph);
  quantize_graph(graph, options);
  copy_results_of_states(*graph);
  for (const auto& [key, value] : options.metadata) graph->metadata[key] = value;
  return write_model(*graph);
}

}  // namespace rt::converter
