#include <cmath>

#include "converter/ir/build.h"
#include "converter/lower/attention.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

/// Adding a number below this to a score gives that number, so filling with it is adding it.
constexpr double kSwamping = -1e30;
constexpr int kMaxDepth = 8;

/// scores = scale * product + mask
struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  Value mask;
};

/// Looks through a Reshape that only regroups the batch axes.
Value ungrouped(Value value) {
  const Node* node = value.from(Op::Reshape);
  const bool regroups = node != nullptr && value.rank() >= 2 && node->inputs[0].rank() >= 2 &&
                        node->inputs[0].size(-1) == value.size(-1) &&
                        node->inputs[0].size(-2) == value.size(-2);
  return regroups ? node->inputs[0] : value;
}

/// A mask must broadcast to `shape`, so none is taken from beyond a Reshape.
std::optional<Scores> match_scores(Value value, const Sizes& shape, const Sweep& sweep, int depth) {
  if (!sweep.used_once(value) || depth == kMaxDepth) return std::nullopt;
  const auto inner = [&](Value operand) {
    return operand.shape().elements() == shape.elements()
               ? match_scores(operand, shape, sweep, depth + 1)
               : std::nullopt;
  };
  const auto masked = [&](std::optional<Scores> scores, Value mask) {
    if (scores) scores->mask = scores->mask ? scores->mask + mask : mask;
    return scores;
  };

  if (const Node* product = value.from(Op::MatMul)) {
    const bool fits = value.size(-1) == shape.back() && value.size(-2) == shape[shape.rank() - 2];
    return fits ? std::optional(Scores{product}) : std::nullopt;
  }
  if (unreshaped(value) != value) return inner(unreshaped(value));
  if (const auto scaled = match_factor(value)) {
    std::optional<Scores> scores = inner(scaled->x);
    if (scores) scores->scale *= scaled->number;
    if (scores && scores->mask) scores->mask = scores->mask * scaled->number;
    return scores;
  }
  if (value.shape() != shape) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (const Node* sum = from_binary(value, BinaryFunction::Add)) {
      if (auto scores = inner(sum->inputs[side])) return masked(scores, sum->inputs[1 - side]);
    } else if (const Node* choice = value.from(Op::Select)) {
      const Value fill = choice->inputs[2 - side];
      if (uniform_value(fill).value_or(0) > kSwamping) continue;
      const Value zero = scalar_like(value, 0);
      return masked(inner(choice->inputs[1 + side]),
                    select(choice->inputs[0], side == 0 ? zero : fill, side == 0 ? fill : zero));
    }
  }
  return std::nullopt;
}

/// The p of "p, but 0 where p is NaN", which is how exporters spell a fused attention's zeros.
Value under_nan_guard(Value value) {
  const Node* choice = value.from(Op::Select);
  if (choice == nullptr) return {};
  Value condition = choice->inputs[0];
  size_t kept = 1;
  if (const Node* negation = condition.from(Op::Binary);
      negation != nullptr && negation->attributes.binary == BinaryFunction::Equal &&
      negation->inputs[0].dtype() == DType::Bool && uniform_value(negation->inputs[1]) == 0) {
    condition = negation->inputs[0];
    kept = 2;
  }
  const Value p = choice->inputs[kept];
  const Node* test = from_binary(condition, BinaryFunction::Equal);
  const bool guards = test != nullptr && test->inputs == std::vector{p, p} &&
                      uniform_value(choice->inputs[3 - kept]) == 0;
  return guards ? p : Value();
}

/// Takes constant factors off a query or key, also from beyond a regrouping of its batch axes.
Value unscaled(Value x, double& scale) {
  Value inner = ungrouped(x);
  for (auto scaled = match_factor(inner); scaled; scaled = match_factor(inner)) {
    scale *= scaled->number;
    inner = scaled->x;
  }
  return reshape(inner, x.shape());
}

/// Adds or drops leading axes of size 1.
Sizes last_four_axes(const Sizes& shape) {
  Sizes four = {1, 1, 1, 1};
  for (size_t i = 1; i <= std::min<size_t>(shape.rank(), 4); ++i) {
    four[4 - i] = shape[shape.rank() - i];
  }
  return four;
}

/// An operand of `product` with its batch axes as [B, H].
Value with_heads(Value x, const Node& product, const Sizes& heads) {
  Sizes full = product.outputs[0].shape();
  full[full.rank() - 2] = x.size(-2);
  full.back() = x.size(-1);
  return reshape(expand(x, full), {heads[0], heads[1], x.size(-2), x.size(-1)});
}

/// The heads [B, S, G, D] of which x [B, S, G·R, D] has each R times in a row, if that is its
/// origin.
Value before_repeating(Value x) {
  const Node* merge = x.from(Op::Reshape);
  const Node* repeat = merge != nullptr ? merge->inputs[0].from(Op::Expand) : nullptr;
  if (repeat == nullptr || repeat->outputs[0].rank() != 5) return {};
  const Value source = repeat->inputs[0];
  const Sizes single = {x.size(0), x.size(1), repeat->outputs[0].size(2), 1, x.size(3)};
  Sizes repeated = single;
  repeated[3] = repeat->outputs[0].size(3);
  const bool matches = source.shape() == single && repeat->outputs[0].shape() == repeated;
  return matches ? squeeze(source, 3) : Value();
}

/// An einsum may put the weights last, as vᵀ·pᵀ. This gives (p·v)ᵀ, for the next sweep to fuse.
Value weights_first(const Node& product) {
  const Node* turned = product.inputs[1].from(Op::Transpose);
  if (turned == nullptr || ungrouped(turned->inputs[0]).from(Op::Softmax) == nullptr) return {};
  const auto turn = [](Value x) { return move_axis(x, -1, -2); };
  const Value weights = turn(product.inputs[1]);
  return weights == turned->inputs[0] ? turn(matmul(weights, turn(product.inputs[0]))) : Value();
}

}  // namespace

Value fuse_attention(const Node& node, const Sweep& sweep) {
  if (const Value turned = node.op == Op::MatMul ? weights_first(node) : Value()) return turned;
  if (node.op != Op::MatMul || !sweep.used_once(node.inputs[0])) return {};
  const Value weights = ungrouped(node.inputs[0]);
  const Value guarded = under_nan_guard(weights);
  const Node* normalized = guarded ? guarded.from(Op::Softmax) : sweep.sole(weights, Op::Softmax);
  const Value y = node.outputs[0];
  if (normalized == nullptr || normalized->attributes.logarithm ||
      weights.shape().elements(0, std::max(weights.rank() - 4, 0)) != 1 ||
      y.shape().elements(0, y.rank() - 1) != weights.shape().elements(0, weights.rank() - 1)) {
    return {};
  }
  std::optional<Scores> scores = match_scores(normalized->inputs[0], weights.shape(), sweep, 0);
  if (!scores) return {};

  const Sizes heads = last_four_axes(weights.shape());
  if (scores->mask) scores->mask = reshape(scores->mask, last_four_axes(scores->mask.shape()));
  const Node& product = *scores->product;
  const Value query = with_heads(unscaled(product.inputs[0], scores->scale), product, heads);
  const Value key = with_heads(unscaled(product.inputs[1], scores->scale), product, heads);
  y.graph().origin = normalized->name;
  const Value result =
      lower::attention({.query = lower::swap_heads(query),
                        .key = transpose(key, {0, 3, 1, 2}),
                        .value = lower::swap_heads(with_heads(node.inputs[1], node, heads)),
                        .mask = scores->mask,
                        .scale = static_cast<float>(scores->scale),
                        .zero_masked_rows = static_cast<bool>(guarded)});
  return reshape(lower::swap_heads(result), y.shape());
}

Value share_heads(const Node& node, const Sweep& /*sweep*/) {
  if (node.op != Op::Attention) return {};
  std::vector<Value> inputs = node.inputs;
  inputs[1] = before_repeating(inputs[1]);
  inputs[2] = before_repeating(inputs[2]);
  const bool shared = inputs[1] && inputs[2] && inputs[1].size(2) == inputs[2].size(2);
  return shared ? with_inputs(node, std::move(inputs)) : Value();
}

}  // namespace rt::converter
