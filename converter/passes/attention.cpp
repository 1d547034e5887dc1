#include <cmath>

#include "converter/ir/build.h"
#include "converter/passes/match.h"
#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

/// Adding a number below this to a score gives that number, so filling with it is adding it.
constexpr double kSwamping = -1e30;
constexpr int kMaxDepth = 6;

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

  if (const Node* product = value.from(Op::MatMul)) return Scores{product};
  if (ungrouped(value) != value) return inner(ungrouped(value));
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
      negation != nullptr && negation->attributes.binary == BinaryFunction::Xor &&
      uniform_value(negation->inputs[1]) == 1) {
    condition = negation->inputs[0];
    kept = 2;
  }
  const Value p = choice->inputs[kept];
  const Node* test = from_binary(condition, BinaryFunction::Equal);
  const bool guards = test != nullptr && test->inputs == std::vector{p, p} &&
                      uniform_value(choice->inputs[3 - kept]) == 0;
  return guards ? p : Value();
}

/// Takes constant factors off a query or key.
Value unscaled(Value x, double& scale) {
  for (auto scaled = match_factor(x); scaled; scaled = match_factor(x)) {
    scale *= scaled->number;
    x = scaled->x;
  }
  return x;
}

/// An operand of `product` with its batch axes as [B, H].
Value with_heads(Value x, const Node& product, const Sizes& heads) {
  Sizes full = product.outputs[0].shape();
  full[full.rank() - 2] = x.size(-2);
  full.back() = x.size(-1);
  return reshape(expand(x, full), {heads[0], heads[1], x.size(-2), x.size(-1)});
}

}  // namespace

Value fuse_attention(const Node& node, const Sweep& sweep) {
  if (node.op != Op::MatMul || !sweep.used_once(node.inputs[0])) return {};
  const Value weights = ungrouped(node.inputs[0]);
  const Value guarded = under_nan_guard(weights);
  const Node* normalized = guarded ? guarded.from(Op::Softmax) : sweep.sole(weights, Op::Softmax);
  const Value y = node.outputs[0];
  if (normalized == nullptr || normalized->attributes.logarithm || weights.rank() > 4 ||
      y.shape().elements(0, y.rank() - 1) != weights.shape().elements(0, weights.rank() - 1)) {
    return {};
  }
  std::optional<Scores> scores = match_scores(normalized->inputs[0], weights.shape(), sweep, 0);
  if (!scores) return {};

  const Sizes heads = with_rank(weights, 4).shape();
  const Node& product = *scores->product;
  const Value query = with_heads(unscaled(product.inputs[0], scores->scale), product, heads);
  const Value key = with_heads(unscaled(product.inputs[1], scores->scale), product, heads);
  Node attention = {.op = Op::Attention,
                    .inputs = {transpose(query, {0, 2, 1, 3}), transpose(key, {0, 3, 1, 2}),
                               transpose(with_heads(node.inputs[1], node, heads), {0, 2, 1, 3})},
                    .attributes = {.scale = static_cast<float>(scores->scale),
                                   .zero_masked_rows = static_cast<bool>(guarded)},
                    .name = normalized->name};
  if (scores->mask) {
    Value mask = with_rank(scores->mask, 4);
    if (const Node* expansion = mask.from(Op::Expand)) mask = expansion->inputs[0];
    attention.inputs.push_back(expand(mask, {mask.size(0), mask.size(1), mask.size(2), heads[3]}));
  }
  return reshape(transpose(y.graph().add(attention), {0, 2, 1, 3}), y.shape());
}

}  // namespace rt::converter
