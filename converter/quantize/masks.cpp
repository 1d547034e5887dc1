#include "converter/quantize/masks.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/rewrite.h"
#include "converter/ir/traits.h"
#include "converter/passes/curve.h"
#include "runtime/ops/product.h"

namespace rt::converter {
namespace {

/// BERT's mask is -10000. A positive number of that size is more often a real quantity.
bool is_stand_in(float x) { return x <= -1e4F || x >= 1e9F; }

/// Whether a constant holds stand-ins, and beside any finite ones nothing but zeros.
bool is_mask(const Constant& constant) {
  if (constant.dtype() != DType::Float32) return false;
  const auto values = constant.as<float>();
  return std::ranges::any_of(values, [](float x) { return std::abs(x) >= kHuge; }) ||
         (std::ranges::any_of(values, is_stand_in) &&
          std::ranges::all_of(values, [](float x) { return x == 0 || is_stand_in(x); }));
}

bool comes_from_integers(Value x) {
  while (const Node* node = x.producer()) {
    if (!moves_data(node->op)) break;
    x = node->inputs[0];
  }
  return find_curve(x, [](const Curve& curve) { return !is_float(curve.source.dtype()); });
}

/// Whether a mask in this input can show in the node's result.
bool passes_mask(const Node& node, size_t input) {
  const Attributes& attributes = node.attributes;
  if (std::isfinite(attributes.min) && std::isfinite(attributes.max)) return false;
  if (is_product(node.op)) {
    return (input == ops::product::kBias || input == ops::product::kResidual) &&
           attributes.unary == UnaryFunction::Identity;
  }
  if (node.op == Op::Unary) return attributes.unary <= UnaryFunction::Abs;
  if (node.op != Op::Binary) return picks_elements(node) || node.op == Op::Select;

  // One number that applies to every element hides nothing, unless it scales zeros and ones.
  const std::optional<double> number = uniform_value(node.inputs[input]);
  if (!number) return attributes.binary != BinaryFunction::Div || input == 0;
  return attributes.binary == BinaryFunction::Mul &&
         (std::abs(*number) >= kHuge || comes_from_integers(node.inputs[1 - input]));
}

}  // namespace

std::vector<bool> find_masked(const Graph& graph) {
  std::vector<bool> masked(graph.value_count());
  for (const Node* node : graph.nodes()) {
    if (node->outputs[0].dtype() != DType::Float32) continue;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const Value x = node->inputs[i];
      const bool is_weight = is_product(node->op) && i == ops::product::kWeights;
      if (!x || is_weight) continue;
      const bool hides = x.constant() != nullptr ? is_mask(*x.constant()) : masked[x.id()];
      if (hides && passes_mask(*node, i)) masked[node->outputs[0].id()] = true;
      if (x.constant() != nullptr) x.constant()->forget();
    }
  }
  return masked;
}

void bound_masks(std::unique_ptr<Graph>& graph, float limit,
                 const std::function<bool(const Node&)>& is_quantized) {
  const std::vector<bool> masked = find_masked(*graph);
  rewrite(graph, [&](const Node& node, const Sweep& sweep) -> Value {
    const Node& original = sweep.original();
    if (!is_product(node.op) || !masked[original.inputs[0].id()] || !is_quantized(original)) {
      return {};
    }
    std::vector<Value> inputs = node.inputs;
    inputs[0] = clamp(inputs[0], -limit, limit);
    return with_inputs(node, std::move(inputs));
  });
}

}  // namespace rt::converter
