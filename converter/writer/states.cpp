#include "converter/writer/states.h"

#include "runtime/core/ops/table.h"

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
  std::vector<bool> is_replaced(graph.value_count());
  for (const State& state : graph.states) {
    is_replaced[state.current.id()] = !caches[state.current.id()];
  }
  const auto detach = [&](Value& result) {
    if (is_replaced[result.id()]) result = graph.copy(result);
  };
  for (Port& port : graph.outputs) detach(port.value);
  for (State& state : graph.states) detach(state.next);
}

}  // namespace rt::converter
