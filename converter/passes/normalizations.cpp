// Layer norm is found in steps: x / sqrt(mean(x²) + ε) becomes an RMS norm, which then takes in a
// subtraction of the mean before it, and a gain and a bias after it.
#include "converter/ir/build.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

constexpr size_t kGain = 1;
constexpr size_t kBias = 2;

/// The x of a mean over x's last axis, which may be written as a scaled sum.
Value under_mean(Value value) {
  if (const auto scaled = match_factor(value)) {
    const Value x = under_row_reduction(scaled->x, Reduction::Sum);
    const bool is_mean =
        x && x.size(-1).known() &&
        std::abs(scaled->number * static_cast<double>(x.size(-1).value()) - 1) < 1e-6;
    return is_mean ? x : Value();
  }
  return under_row_reduction(value, Reduction::Mean);
}

/// The v of v to the power of 0.5, or of -0.5.
Value under_root(Value value, bool inverse) {
  if (const Node* power = from_binary(value, BinaryFunction::Pow)) {
    return uniform_value(power->inputs[1]) == (inverse ? -0.5 : 0.5) ? power->inputs[0] : Value();
  }
  if (!inverse) return under_unary(value, UnaryFunction::Sqrt);
  const Node* division = from_binary(value, BinaryFunction::Div);
  return division != nullptr && uniform_value(division->inputs[0]) == 1
             ? under_root(division->inputs[1], false)
             : Value();
}

Value rms_norm(Value x, Value variance) {
  const auto padded = variance ? match_offset(variance) : std::nullopt;
  const Value squares = padded ? under_mean(padded->x) : Value();
  const Node* square = from_binary(squares, BinaryFunction::Mul);
  if (square == nullptr || square->inputs != std::vector{x, x}) return {};

  const Node* difference = from_binary(x, BinaryFunction::Sub);
  const bool centered =
      difference != nullptr && under_mean(difference->inputs[1]) == difference->inputs[0];
  return layer_norm(centered ? difference->inputs[0] : x, -1, {}, {},
                    static_cast<float>(padded->number), centered);
}

/// Moves `operand` into the norm that gives `x`, as its gain or its bias.
Value absorb(Value x, Value operand, size_t slot, const Sweep& sweep) {
  const Node* norm = sweep.sole(x, Op::LayerNorm);
  if (norm == nullptr || norm->input(slot) || norm->input(kBias)) return {};
  const Value vector = per_channel(operand, x.shape(), x.size(-1));
  if (!vector) return {};
  Node fused = *norm;
  fused.set_input(slot, vector);
  return x.graph().add(fused);
}

/// Matches exp(x - max(x)) / sum(exp(x - max(x))).
Value spelled_softmax(Value powers, Value total) {
  const Node* shifted = from_binary(under_unary(powers, UnaryFunction::Exp), BinaryFunction::Sub);
  if (shifted == nullptr || under_row_reduction(total, Reduction::Sum) != powers) return {};
  const Value x = shifted->inputs[0];
  return under_row_reduction(shifted->inputs[1], Reduction::Max) == x ? softmax(x, -1) : Value();
}

}  // namespace

Value fuse_normalization(const Node& node, const Sweep& sweep) {
  const Value y = node.outputs[0];
  if (from_binary(y, BinaryFunction::Div) != nullptr) {
    const Value norm = rms_norm(node.inputs[0], under_root(node.inputs[1], false));
    return norm ? norm : spelled_softmax(node.inputs[0], node.inputs[1]);
  }
  const bool multiplies = from_binary(y, BinaryFunction::Mul) != nullptr;
  if (!multiplies && from_binary(y, BinaryFunction::Add) == nullptr) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Value x = node.inputs[side];
    const Value other = node.inputs[1 - side];
    if (x.type() != y.type()) continue;
    if (const Value norm = multiplies ? rms_norm(x, under_root(other, true)) : Value()) return norm;
    if (const Value norm = absorb(x, other, multiplies ? kGain : kBias, sweep)) return norm;
  }
  return {};
}

}  // namespace rt::converter
