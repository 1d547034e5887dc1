#include "converter/quantize/exact_sizes.h"

#include "converter/quantize/cost.h"

namespace rt::converter {
namespace {

/// A count of what passed a test, or was ranked first, is judged by the scores behind it.
bool chooses(const Node& node) {
  const Reduction reduction = node.attributes.reduction;
  return node.op == Op::NonZero || node.op == Op::NonMaxSuppression || node.op == Op::TopK ||
         node.outputs[0].dtype() == DType::Bool ||
         (node.op == Op::Reduce &&
          (reduction == Reduction::ArgMax || reduction == Reduction::ArgMin));
}

}  // namespace

void keep_sizes_exact(const Graph& graph, Plan& plan, Reasons& left_out) {
  const std::vector<const Node*> nodes = graph.nodes();
  std::vector<bool> sets_size(graph.value_count());
  std::vector<const Node*> layers;
  double share = 0;
  double rest = 0;
  for (auto entry = nodes.rbegin(); entry != nodes.rend(); ++entry) {
    const Node& node = **entry;
    const bool matters = sets_size[node.outputs[0].id()];
    if (node.op == Op::Trim) sets_size[node.inputs[1].id()] = true;
    if (plan.contains(&node)) {
      (matters ? share : rest) += static_cast<double>(multiply_adds(node));
      if (matters) layers.push_back(&node);
    }
    if (!matters || chooses(node)) continue;
    for (const Value x : node.inputs) {
      if (x) sets_size[x.id()] = true;
    }
  }
  if (share > rest) return;
  for (const Node* layer : layers) {
    plan.erase(layer);
    left_out[layer] = "a size is rounded from its result, and any error could change that size";
  }
}

}  // namespace rt::converter
