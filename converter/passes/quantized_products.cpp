#include "converter/passes/quantized_products.h"

#include <cmath>

#include "converter/ir/signs.h"
#include "converter/ir/traits.h"
#include "converter/lower/quantization.h"
#include "converter/passes/integer_product.h"
#include "converter/passes/match.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

/// Matches (bytes - zero point)·scale, where the parameters are single numbers that may be computed
/// at run time. Gives what a DynamicQuantize would, but with no scale where it is 1.
std::optional<std::vector<Value>> match_measured(Value x, int moves = 0) {
  if (const Node* move = x.producer();
      move != nullptr && moves_data(move->op) && move->inputs.size() == 1 && moves < kMaxMoves) {
    std::optional<std::vector<Value>> parts = match_measured(move->inputs[0], moves + 1);
    if (parts) parts->front() = with_inputs(*move, {parts->front()});
    return parts;
  }
  const auto take_number = [&](BinaryFunction function) -> Value {
    const Node* node = from_binary(x, function);
    if (node == nullptr || node->inputs[1].shape().elements() != 1) return {};
    x = node->inputs[0];
    return reshape(node->inputs[1], {1});
  };
  const Value scale = take_number(BinaryFunction::Mul);
  Value zero = take_number(BinaryFunction::Sub);
  const Node* widening = x.from(Op::Cast);
  if (widening == nullptr) return std::nullopt;
  const Value bytes = widening->inputs[0];
  if (bytes.dtype() != DType::UInt8 && bytes.dtype() != DType::Int8) return std::nullopt;

  if (!zero) zero = scalar(x.graph(), 0);
  const Node* measured = unreshaped(zero).from(Op::Cast);
  const Value narrow = measured != nullptr ? measured->inputs[0] : cast(zero, bytes.dtype());
  const bool exact = measured != nullptr ||
                     (zero.constant() != nullptr && uniform_value(narrow) == uniform_value(zero));
  if (!exact || narrow.dtype() != bytes.dtype()) return std::nullopt;
  return std::vector{to_unsigned(bytes), scale, to_unsigned(reshape(narrow, {1}))};
}

/// Matches what lower::round_dynamically() gives, if its groups suit the product. Gives the outputs
/// of the DynamicQuantize.
std::optional<std::vector<Value>> match_measured_groups(const Node& node) {
  const Value x = node.inputs[product::kInput];
  const Node* scaling = from_binary(x, BinaryFunction::Mul);
  if (scaling == nullptr) return std::nullopt;
  const Node* measuring = unreshaped(scaling->inputs[1]).from(Op::DynamicQuantize);
  if (measuring == nullptr || measuring->inputs[0].shape() != x.shape()) return std::nullopt;
  const int axis = measuring->attributes.axis;
  if (axis > (node.op == Op::Linear ? x.rank() - 1 : 1)) return std::nullopt;
  // A node that repeats an earlier one gives the same value.
  if (lower::round_dynamically(measuring->inputs[0], axis) != x) return std::nullopt;
  return measuring->outputs;
}

Value multiply_integers(const Node& node) {
  const Value x = node.inputs[product::kInput];
  const Constant* weights = node.inputs[product::kWeights].constant();
  if (weights == nullptr || !weights->steps) return {};
  const Node* fixed = x.from(Op::Dequantize);
  std::optional<std::vector<Value>> measured = match_measured_groups(node);
  if (!measured) measured = match_measured(x);
  if (fixed == nullptr && !measured) return {};
  std::optional<IntegerWeights> integers = recover_weights(*weights);
  if (!integers) return {};
  return measured ? dynamic_product(node, *measured, std::move(*integers))
                  : static_product(node, fixed->inputs[0], fixed->attributes.quantization[0],
                                   std::move(*integers));
}

/// Whether an integer product's result is its sums and nothing more.
bool gives_plain_sums(const Node& node) {
  return node.inputs[product::kInput].dtype() == DType::UInt8 && !node.input(product::kBias) &&
         !node.input(product::kResidual) && !node.input(product::kInputScales) &&
         uniform_value(node.input(product::kScales)) == 1 && !clamps(node.attributes) &&
         node.attributes.unary == UnaryFunction::Identity &&
         node.attributes.dtype != schema::DType::UInt8;
}

}  // namespace

Value multiply_bytes(const Node& node) {
  if (const Value integer = multiply_integers(node)) return integer;
  const Node* residual = node.input(product::kResidual).from(Op::Dequantize);
  if (residual == nullptr || node.outputs[0].dtype() != DType::Float32) return {};
  Node fused = node;
  fused.inputs[product::kResidual] = residual->inputs[0];
  set_quantization(fused, product::kOfResidual, residual->attributes.quantization[0]);
  return node.outputs[0].graph().add(std::move(fused));
}

Value recur_on_bytes(const Node& node) {
  const Constant* weights = node.inputs[1].constant();
  if (node.attributes.dtype != schema::DType::UInt8 || weights == nullptr) return {};
  std::optional<IntegerWeights> integers = recover_weights(*weights);
  return integers ? integer_recurrence(node, std::move(*integers)) : Value();
}

Value quantize_product(Node node, Quantization quantization) {
  Attributes& attributes = node.attributes;
  attributes.dtype = schema::DType::UInt8;
  const float scale = quantization.scale();
  const auto zero = static_cast<float>(quantization.zero_point());
  // Saturation does the work of a ReLU for nothing.
  if (attributes.min <= -zero * scale && attributes.max >= (255 - zero) * scale) {
    attributes.min = -INFINITY;
    attributes.max = INFINITY;
  }
  set_quantization(node, product::kOfResult, quantization);

  // The last multiplication of the output stage can divide by the scale too.
  const Value residual = node.input(product::kResidual);
  if (node.input(product::kScales) && attributes.unary == UnaryFunction::Identity &&
      (!residual || residual.dtype() == DType::UInt8)) {
    for (const size_t operand : {product::kScales, product::kBias}) {
      if (node.inputs[operand]) node.inputs[operand] = node.inputs[operand] / scale;
    }
    attributes.min /= scale;
    attributes.max /= scale;
    const Quantization added = attributes.quantization[product::kOfResidual];
    set_quantization(node, product::kOfResidual, {added.scale() / scale, added.zero_point()});
    set_quantization(node, product::kOfResult, {1, quantization.zero_point()});
    attributes.scale = scale;
  } else if (const Value gains = node.input(product::kGains)) {
    node.inputs[product::kGains] = gains / scale;
    set_quantization(node, product::kOfResult, {1, quantization.zero_point()});
    attributes.scale = scale;
  }
  return node.outputs[0].graph().add(std::move(node));
}

Value cast_product(const Node& node) {
  const Value y = node.outputs[0];
  const Node* source = unreshaped(node.inputs[0]).producer();
  if ((y.dtype() != DType::Int32 && y.dtype() != DType::Float32) || source == nullptr ||
      !is_product(source->op) || !gives_plain_sums(*source)) {
    return {};
  }
  Node fused = *source;
  fused.attributes.dtype = node.attributes.dtype;
  return reshape(y.graph().add(std::move(fused)), y.shape());
}

}  // namespace rt::converter
