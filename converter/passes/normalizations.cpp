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

bool is_square(Value value, Value x) {
  const Node* product = from_binary(value, BinaryFunction::Mul);
  return product != nullptr && product->inputs == std::vector{x, x};
}

/// Matches max(mean(x²) - mean(x)², 0), as Flax writes it, where the means may lack the last axis.
bool is_variance_by_moments(Value value, Value x, Value mean) {
  if (value.shape() != mean.shape()) return false;
  value = unreshaped(value);
  const Node* floor = value.from(Op::Unary);
  if (floor != nullptr && floor->attributes.unary == UnaryFunction::Identity &&
      floor->attributes.min == 0 && floor->attributes.max == INFINITY) {
    value = floor->inputs[0];
  }
  const Node* difference = from_binary(value, BinaryFunction::Sub);
  return difference != nullptr && is_square(under_mean(unreshaped(difference->inputs[0])), x) &&
         is_square(difference->inputs[1], reshape(mean, value.shape()));
}

Value rms_norm(Value x, Value variance) {
  const auto padded = variance ? match_offset(variance) : std::nullopt;
  if (!padded) return {};

  const Node* difference = from_binary(x, BinaryFunction::Sub);
  const bool centered =
      difference != nullptr && under_mean(difference->inputs[1]) == difference->inputs[0];
  const bool matches =
      is_square(under_mean(padded->x), x) ||
      (centered && is_variance_by_moments(padded->x, difference->inputs[0], difference->inputs[1]));
  if (!matches) return {};
  return layer_norm(centered ? difference->inputs[0] : x, -1, {}, {},
                    static_cast<float>(padded->number), centered);
}

/// Matches x times the inverse root, which may have been multiplied by the gain first.
Value scaled_norm(Value x, Value factor) {
  const Node* product = from_binary(factor, BinaryFunction::Mul);
  for (size_t side = 0; product != nullptr && side < 2; ++side) {
    const Value norm = rms_norm(x, under_root(product->inputs[side], true));
    if (norm) return norm * product->inputs[1 - side];
  }
  return rms_norm(x, under_root(factor, true));
}

/// Moves `operand` into the norm that gives `x`, maybe through a Reshape, as its gain or its bias.
Value absorb(Value x, Value operand, size_t slot, const Sweep& sweep) {
  const Node* norm = sweep.sole(sweep.used_once(x) ? unreshaped(x) : x, Op::LayerNorm);
  if (norm == nullptr || norm->input(slot) || norm->input(kBias) || x.rank() == 0 ||
      x.size(-1) != norm->outputs[0].size(-1)) {
    return {};
  }
  const Value vector = per_channel(operand, x.shape(), x.size(-1));
  if (!vector) return {};
  Node fused = *norm;
  fused.set_input(slot, vector);
  return reshape(x.graph().add(fused), x.shape());
}

/// The softmax of x, if `total` is the sum of exp(x - max(x)) along one axis.
Value softmax_of_total(Value total, bool logarithm) {
  const auto along_one_axis = [](Value value, Reduction reduction) -> const Node* {
    const Node* node = value.from(Op::Reduce);
    const bool fits = node != nullptr && node->attributes.reduction == reduction &&
                      node->attributes.axes.size() == 1;
    return fits ? node : nullptr;
  };
  const Node* sum = along_one_axis(total, Reduction::Sum);
  if (sum == nullptr) return {};
  const Node* shifted =
      from_binary(under_unary(sum->inputs[0], UnaryFunction::Exp), BinaryFunction::Sub);
  if (shifted == nullptr) return {};
  const Value x = shifted->inputs[0];
  const Node* max = along_one_axis(shifted->inputs[1], Reduction::Max);
  const Axes& axes = sum->attributes.axes;
  const bool fits = max != nullptr && max->inputs[0] == x && max->attributes.axes == axes;
  return fits ? softmax(x, axes[0], logarithm) : Value();
}

/// Matches s - log(sum(exp(s))), where s is x - max(x).
Value spelled_log_softmax(Value shifted, Value logarithm) {
  const Value total = under_unary(logarithm, UnaryFunction::Log);
  const Node* sum = total.from(Op::Reduce);
  const bool fits = sum != nullptr && under_unary(sum->inputs[0], UnaryFunction::Exp) == shifted;
  return fits ? softmax_of_total(total, true) : Value();
}

/// Matches exp(x - max(x)) / sum(exp(x - max(x))).
Value spelled_softmax(Value powers, Value total) {
  const Node* sum = total.from(Op::Reduce);
  return sum != nullptr && sum->inputs[0] == powers ? softmax_of_total(total, false) : Value();
}

}  // namespace

Value fuse_normalization(const Node& node, const Sweep& sweep) {
  const Value y = node.outputs[0];
  if (from_binary(y, BinaryFunction::Div) != nullptr) {
    const Value norm = rms_norm(node.inputs[0], under_root(node.inputs[1], false));
    return norm ? norm : spelled_softmax(node.inputs[0], node.inputs[1]);
  }
  if (from_binary(y, BinaryFunction::Sub) != nullptr) {
    return spelled_log_softmax(node.inputs[0], node.inputs[1]);
  }
  const bool multiplies = from_binary(y, BinaryFunction::Mul) != nullptr;
  if (!multiplies && from_binary(y, BinaryFunction::Add) == nullptr) return {};
  for (size_t side = 0; side < 2; ++side) {
    const Value x = node.inputs[side];
    const Value other = node.inputs[1 - side];
    if (x.type() != y.type()) continue;
    if (const Value norm = multiplies ? scaled_norm(x, other) : Value()) return norm;
    if (const Value norm = absorb(x, other, multiplies ? kGain : kBias, sweep)) return norm;
  }
  return {};
}

}  // namespace rt::converter
