#include <cmath>

#include "converter/ir/layers.h"
#include "converter/passes/integer_product.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

/// If x was dequantized from 16 bits, how. The zero point is in terms of uint16.
std::optional<Quantization> match_16_bits(Value x) {
  for (int moves = 0; moves < kMaxMoves && x.producer() != nullptr; ++moves) {
    const Node& node = *x.producer();
    const bool pads_zeros = node.op == Op::Pad && uniform_value(node.inputs[1]) == 0;
    if (!pads_zeros && !(picks_elements(node) && node.inputs.size() == 1)) break;
    x = node.inputs[0];
  }
  const WithNumber scaled = match_factor(x).value_or(WithNumber{x, 1});
  const Node* shift = from_binary(scaled.x, BinaryFunction::Sub);
  const double given = shift != nullptr ? uniform_value(shift->inputs[1]).value_or(NAN) : 0;
  const Node* widening = (shift != nullptr ? shift->inputs[0] : scaled.x).from(Op::Cast);
  if (widening == nullptr || size_of(widening->inputs[0].dtype()) != 2 ||
      is_float(widening->inputs[0].dtype())) {
    return std::nullopt;
  }
  const double zero = given + (widening->inputs[0].dtype() == DType::Int16 ? 32768 : 0);
  const auto scale = static_cast<float>(scaled.number);
  if (!(zero >= 0 && zero <= UINT16_MAX && zero == std::trunc(zero)) || scale < 0 ||
      !std::isnormal(scale) || !std::isnormal(65536 * scale)) {
    return std::nullopt;
  }
  return Quantization(scale, static_cast<int>(zero));
}

/// A 16-bit number is 256 times its high byte plus its low byte, so two int8 products with the same
/// weights give its product.
Value multiply_both_bytes(const Node& node, Quantization wide, const IntegerWeights& weights) {
  const Value x = node.inputs[product::kInput];
  const Quantization of_high(256 * wide.scale(), wide.zero_point() / 256);
  const Quantization of_low(wide.scale(), wide.zero_point() % 256);
  // The shift makes rounding to the nearest step round down.
  const Value high = quantize(x + (of_low.zero_point() - 127.5) * wide.scale(), of_high);
  const Value low = quantize(x - dequantize(high, of_high), of_low);

  Node first = node;
  first.set_input(product::kBias, {});
  first.attributes.unary = UnaryFunction::Identity;
  first.attributes.min = -INFINITY;
  first.attributes.max = INFINITY;
  Node second = node;
  second.set_input(product::kResidual, static_product(first, high, of_high, weights));
  return static_product(second, low, of_low, weights);
}

}  // namespace

Value keep_narrow_weights(const Node& node, const Sweep& /*sweep*/) {
  if (!is_layer(node) || !weights_of(node).constant()->steps ||
      node.outputs[0].dtype() != DType::Float32) {
    return {};
  }
  const Constant& weights = *weights_of(node).constant();
  const Value residual = node.input(product::kResidual);
  if (node.op == Op::Gather ||
      (node.op == Op::Linear && (!residual || residual.dtype() == DType::Float32))) {
    if (std::optional<lower::BlockWeights> blocks = recover_blocks(weights)) {
      const lower::BlockMatrix matrix(node.outputs[0].graph(), std::move(*blocks));
      return node.op == Op::Gather ? matrix.rows(node.inputs[1]) : matrix.linear(node, false);
    }
  }
  if (!is_product(node.op)) return {};
  const std::optional<Quantization> wide = match_16_bits(node.inputs[product::kInput]);
  if (!wide) return {};
  const std::optional<IntegerWeights> integers = recover_weights(weights);
  return integers ? multiply_both_bytes(node, *wide, *integers) : Value();
}

}  // namespace rt::converter
