#include "converter/passes/match.h"

#include <algorithm>

#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

std::optional<WithNumber> match_number(Value value, BinaryFunction function, size_t sides) {
  const Node* node = from_binary(value, function);
  for (size_t side = 0; node != nullptr && side < sides; ++side) {
    const std::optional<double> number = uniform_value(node->inputs[1 - side]);
    if (number && node->inputs[side].type() == value.type()) {
      return WithNumber{node->inputs[side], *number};
    }
  }
  return std::nullopt;
}

}  // namespace

const Node* from_binary(Value value, BinaryFunction function) {
  const Node* node = value.from(Op::Binary);
  const bool plain = node != nullptr && node->attributes.binary == function &&
                     node->inputs[0].dtype() == DType::Float32 && !clamps(node->attributes);
  return plain ? node : nullptr;
}

Value unreshaped(Value value) {
  return value.from(Op::Reshape) != nullptr ? value.producer()->inputs[0] : value;
}

Value under_unary(Value value, UnaryFunction function) {
  const Node* node = value.from(Op::Unary);
  const bool plain =
      node != nullptr && node->attributes.unary == function && !clamps(node->attributes);
  return plain ? node->inputs[0] : Value();
}

Value under_row_reduction(Value value, Reduction reduction) {
  const Node* node = value.from(Op::Reduce);
  const bool rows = node != nullptr && node->attributes.reduction == reduction &&
                    node->attributes.axes == Axes{value.rank() - 1};
  return rows ? node->inputs[0] : Value();
}

bool is_pointwise_product(const Node& node) {
  const Attributes& attributes = node.attributes;
  const auto is_one = [](int size) { return size == 1; };
  return (node.op == Op::Conv || node.op == Op::Linear) &&
         node.inputs[0].dtype() == DType::Float32 && attributes.quantization.empty() &&
         std::ranges::all_of(attributes.window, is_one) &&
         std::ranges::all_of(attributes.strides, is_one) &&
         std::ranges::all_of(node.sizes, [](Size padding) { return padding == 0; });
}

std::optional<WithNumber> match_offset(Value value) {
  return match_number(value, BinaryFunction::Add, 2);
}

std::optional<WithNumber> match_factor(Value value) {
  if (const auto divided = match_number(value, BinaryFunction::Div, 1)) {
    return WithNumber{divided->x, 1 / divided->number};
  }
  return match_number(value, BinaryFunction::Mul, 2);
}

Value per_channel(Value operand, const Sizes& shape, Size count) {
  if (operand.constant() == nullptr) return {};
  const Size elements = operand.shape().elements();
  bool fits = elements == 1;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    fits = fits || (elements == count && operand.size(axis) == count && shape[axis] == count &&
                    shape.elements(axis + 1) == 1);
  }
  return fits ? expand(reshape(operand, {elements}), {count}) : Value();
}

}  // namespace rt::converter
