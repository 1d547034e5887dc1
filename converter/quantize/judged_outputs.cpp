#include "converter/quantize/judged_outputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "converter/passes/match.h"
#include "converter/quantize/plan.h"

namespace rt::converter {
namespace {

bool picks_by_rank(const Node& node) {
  const Reduction reduction = node.attributes.reduction;
  return node.op == Op::TopK || node.op == Op::NonMaxSuppression || node.op == Op::NonZero ||
         (node.op == Op::Reduce &&
          (reduction == Reduction::ArgMax || reduction == Reduction::ArgMin));
}

/// Only the order of its probabilities counts, and most of them are too small to compare.
bool ranks_classes(const Node* softmax) {
  if (softmax == nullptr) return false;
  const int64_t classes = at_largest(softmax->outputs[0].size(-1));
  const int64_t rows =
      at_largest(softmax->outputs[0].shape().elements()) / std::max<int64_t>(classes, 1);
  return classes > 2 && (rows == 1 || (softmax->outputs[0].rank() == 2 && rows <= classes));
}

struct Facts {
  /// Quantization can change it.
  bool affected = false;
  /// Since the last layer, it has come to depend on a choice by rank.
  bool picked = false;
};

std::vector<Facts> find_facts(const Graph& graph) {
  std::vector<Facts> facts(graph.value_count());
  for (const State& state : graph.states) facts[state.current.id()].affected = true;
  for (const Node* node : graph.nodes()) {
    Facts result;
    for (const Value x : node->inputs) {
      if (!x || !facts[x.id()].affected) continue;
      result = {true, result.picked || facts[x.id()].picked || picks_by_rank(*node)};
    }
    if (has_weights(*node)) result = {.affected = true};
    for (const Value y : node->outputs) facts[y.id()] = result;
  }
  return facts;
}

}  // namespace

std::vector<Port> judged_outputs(const Graph& graph) {
  const std::vector<Facts> facts = find_facts(graph);
  const auto comparable = [&](Value x) {
    return x.dtype() == DType::Float32 && !facts[x.id()].picked &&
           !ranks_classes(unreshaped(x).from(Op::Softmax));
  };
  std::vector<Port> judged;
  std::vector<bool> seen(graph.value_count());
  for (const Port& port : graph.outputs) {
    if (!facts[port.value.id()].affected || !comparable(port.value)) continue;
    judged.push_back({port.name, port.value});
    seen[port.value.id()] = true;
  }
  for (const Port& port : graph.outputs) {
    for (std::vector<Value> waiting = {port.value}; !waiting.empty();) {
      const Value x = waiting.back();
      waiting.pop_back();
      if (!x || !facts[x.id()].affected || seen[x.id()] || x.producer() == nullptr) continue;
      seen[x.id()] = true;
      if (!comparable(x)) {
        waiting.insert(waiting.end(), x.producer()->inputs.rbegin(), x.producer()->inputs.rend());
      } else if (facts[port.value.id()].picked) {
        judged.push_back({fmt::format("{} (as {})", port.name, x.producer()->name), x});
      } else {
        judged.push_back({port.name, x});
      }
    }
  }
  return judged;
}

}  // namespace rt::converter
