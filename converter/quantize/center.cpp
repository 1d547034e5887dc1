#include "converter/quantize/center.h"

#include <algorithm>
#include <numeric>

#include "converter/ir/build.h"
#include "converter/ir/rewrite.h"
#include "converter/passes/match.h"
#include "converter/quantize/channel_statistics.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

using ops::product::kBias;
using ops::product::kInput;
using ops::product::kResidual;
using ops::product::kWeights;

constexpr size_t kBiasOfNorm = 2;
/// A rough mean serves, and a sample that takes long has many rows.
constexpr double kWork = 2e10;
constexpr size_t kFewestSamples = 2;

bool is_known(Value x) { return !x || x.constant() != nullptr; }

/// Whether the node's bias can make up for a shift in this input.
bool takes_shift(const Node& node, size_t input) {
  if (node.op == Op::Reshape) {
    return node.outputs[0].rank() > 0 && node.inputs[0].rank() > 0 &&
           node.outputs[0].size(-1) == node.inputs[0].size(-1);
  }
  return node.op == Op::Linear && (input == kInput || input == kResidual) &&
         is_known(node.inputs[kWeights]) && is_known(node.input(kBias)) &&
         node.inputs[kWeights].dtype() == DType::Float32;
}

/// The results of those norms that can be shifted, and that a quantized product reads.
std::vector<Value> find_norms(const Graph& graph,
                              const std::function<bool(const Node&)>& is_quantized) {
  std::vector<bool> wanted(graph.value_count());
  std::vector<bool> refused(graph.value_count());
  for (const Value result : graph.results()) refused[unreshaped(result).id()] = true;
  for (const Node* node : graph.nodes()) {
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (!node->inputs[i]) continue;
      const size_t id = unreshaped(node->inputs[i]).id();
      if (!takes_shift(*node, i)) refused[id] = true;
      if (node->op == Op::Linear && i == kInput && is_quantized(*node)) wanted[id] = true;
    }
  }
  std::vector<Value> norms;
  for (const Node* node : graph.nodes()) {
    const Value y = node->outputs[0];
    if (node->op == Op::LayerNorm && is_known(node->input(kBiasOfNorm)) && wanted[y.id()] &&
        !refused[y.id()] && y.size(-1).known()) {
      norms.push_back(y);
    }
  }
  return norms;
}

std::vector<float> times(const Constant& matrix, const std::vector<float>& vector) {
  std::vector<float> result;
  const std::span<const float> rows = matrix.as<float>();
  for (size_t first = 0; first < rows.size(); first += vector.size()) {
    result.push_back(
        static_cast<float>(std::inner_product(vector.begin(), vector.end(), &rows[first], 0.0)));
  }
  matrix.forget();
  return result;
}

void add_to_input(Node& node, size_t input, const std::vector<float>& vector, double sign = 1) {
  const Value term =
      node.outputs[0].graph().constant(Constant({std::ssize(vector)}, vector)) * sign;
  node.set_input(input, node.input(input) ? node.input(input) + term : term);
}

}  // namespace

void center_norms(std::unique_ptr<Graph>& graph, const Samples& samples,
                  const std::function<bool(const Node&)>& is_quantized, const Progress& progress) {
  std::map<size_t, std::vector<float>> means;
  for (const auto& [id, channels] : describe_channels(*graph, find_norms(*graph, is_quantized),
                                                      samples, progress, kWork, kFewestSamples)) {
    for (const ChannelSummary& channel : channels) {
      means[id].push_back(static_cast<float>(channel.mean()));
    }
  }
  if (means.empty()) return;
  const auto means_of = [&](Value x) {
    const auto entry = x ? means.find(unreshaped(x).id()) : means.end();
    return entry != means.end() ? &entry->second : nullptr;
  };
  rewrite(graph, [&](const Node& node, const Sweep& sweep) -> Value {
    const Node& original = sweep.original();
    Node changed = node;
    if (node.op == Op::LayerNorm) {
      if (const auto* own = means_of(original.outputs[0])) {
        add_to_input(changed, kBiasOfNorm, *own, -1);
      }
    } else if (node.op == Op::Linear) {
      if (const auto* of_input = means_of(original.inputs[kInput])) {
        add_to_input(changed, kBias, times(*node.inputs[kWeights].constant(), *of_input));
      }
      if (const auto* of_residual = means_of(original.input(kResidual))) {
        add_to_input(changed, kBias, *of_residual);
      }
    }
    return changed.inputs != node.inputs ? with_inputs(node, changed.inputs) : Value();
  });
}

}  // namespace rt::converter
