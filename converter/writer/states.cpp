#include "converter/writer/states.h"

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

}  // namespace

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

}  // namespace rt::converter
