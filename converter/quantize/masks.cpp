#include "converter/quantize/masks.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/layers.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

bool is_mask(const Constant& constant) {
  const bool huge =
      constant.dtype() == DType::Float32 &&
      std::ranges::any_of(constant.as<float>(), [](float x) { return std::abs(x) >= kHuge; });
  constant.forget();
  return huge;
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
  if (uniform_value(node.inputs[input])) return attributes.binary == BinaryFunction::Mul;
  return attributes.binary != BinaryFunction::Div || input == 0;
}

}  // namespace

std::vector<bool> find_masked(const Graph& graph) {
  std::vector<bool> masked(graph.value_count());
  for (const Node* node : graph.nodes()) {
    if (node->outputs[0].dtype() != DType::Float32) continue;
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      const Value x = node->inputs[i];
      if (x && passes_mask(*node, i) &&
          (x.constant() != nullptr ? is_mask(*x.constant()) : masked[x.id()])) {
        masked[node->outputs[0].id()] = true;
      }
    }
  }
  return masked;
}

Value bound_mask(Value x, float limit) {
  const Value huge =
      binary(BinaryFunction::LessEqual, scalar_like(x, kHuge), unary(UnaryFunction::Abs, x));
  return select(huge, clamp(x, -limit, limit), x);
}

}  // namespace rt::converter
