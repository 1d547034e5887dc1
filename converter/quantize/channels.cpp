#include "converter/quantize/channels.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/layers.h"
#include "converter/ir/rewrite.h"
#include "converter/ir/traits.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

using ops::product::kBias;
using ops::product::kGains;
using ops::product::kResidual;
using ops::product::kWeights;

/// Whether a positive factor may come before the node's function and clamp as well as after.
bool ends_in_proportion(const Attributes& attributes) {
  const auto is_neutral = [](float bound) { return bound == 0 || std::isinf(bound); };
  return attributes.unary == UnaryFunction::Identity && is_neutral(attributes.min) &&
         is_neutral(attributes.max);
}

/// Whether the node is a product that takes factors as gains, after its activation function. These
/// functions have no upper bound, so their channels can differ widely.
bool takes_gains(const Node* node) {
  if (node == nullptr || !is_product(node->op) || clamps(node->attributes)) return false;
  const UnaryFunction function = node->attributes.unary;
  return function == UnaryFunction::Silu || function == UnaryFunction::HardSwish ||
         function == UnaryFunction::Gelu || function == UnaryFunction::GeluTanh;
}

/// Whether each channel of the result comes from that of the first input, in proportion to it.
bool keeps_channels(const Node& node) {
  const Attributes& attributes = node.attributes;
  const int last = node.inputs[0].rank() - 1;
  switch (node.op) {
    case Op::Unary:
    case Op::Pool:
    case Op::Expand: return true;
    case Op::Transpose: return attributes.axes.back() == last;
    case Op::Slice: return attributes.strides.back() == 1;
    case Op::Pad: return uniform_value(node.inputs[1]) == 0;
    case Op::Gather:
    case Op::Resample: return attributes.axis != last;
    case Op::Reduce:
      return attributes.reduction <= Reduction::Min &&
             std::ranges::count(attributes.axes, last) == 0;
    default: return false;
  }
}

}  // namespace

Channels::Channels(const Graph& graph)
    : graph_(graph), uses_(count_uses(graph)), patterns_(graph.value_count()) {
  for (const Node* node : graph.nodes()) {
    const Value y = node->outputs[0];
    const bool has_channels = y.dtype() == DType::Float32 && y.rank() > 0 && !node->inputs.empty();
    if (has_channels) patterns_[y.id()] = follow(*node);
    if (!patterns_[y.id()].empty()) continue;
    for (const Value x : node->inputs) {
      if (x) fix(patterns_[x.id()]);
    }
  }
  for (const Value result : graph.results()) fix(patterns_[result.id()]);
}

std::vector<size_t> Channels::of(Value x) const {
  Pattern pattern = x.rank() > 0 ? repeated(x, x.size(-1)) : Pattern();
  for (size_t& channel : pattern) channel = root(channel);
  return pattern;
}

size_t Channels::root(size_t channel) const {
  while (parents_[channel] != channel) channel = parents_[channel] = parents_[parents_[channel]];
  return channel;
}

Channels::Pattern Channels::fresh(Size count) {
  Pattern pattern;
  for (int64_t i = 0; count.known() && i < count.value(); ++i) {
    pattern.push_back(parents_.size());
    parents_.push_back(parents_.size());
    fixed_.push_back(false);
  }
  return pattern;
}

/// The channels of each run of `count` elements, or none if the runs differ.
Channels::Pattern Channels::repeated(Value x, Size count) const {
  const Pattern& once = patterns_[x.id()];
  if (once.empty() || !count.known() || count.value() % std::ssize(once) != 0) return {};
  Pattern pattern;
  while (std::ssize(pattern) < count.value()) {
    pattern.insert(pattern.end(), once.begin(), once.end());
  }
  return pattern;
}

/// The channels along the last axis. If there are none such, x is fixed.
Channels::Pattern Channels::read(Value x) {
  Pattern pattern = of(x);
  if (pattern.empty()) fix(patterns_[x.id()]);
  return pattern;
}

void Channels::fix(const Pattern& pattern) {
  for (const size_t channel : pattern) fixed_[root(channel)] = true;
}

/// Gives x the same factors as the pattern.
void Channels::tie(const Pattern& pattern, Value x) {
  const Pattern other = read(x);
  if (other.size() != pattern.size()) {
    fix(pattern);
    fix(other);
    return;
  }
  for (size_t i = 0; i < pattern.size(); ++i) {
    const auto [older, newer] = std::minmax({root(pattern[i]), root(other[i])});
    parents_[newer] = older;
    fixed_[older] = fixed_[older] || fixed_[newer];
  }
}

/// Scaling would make a second copy of shared weights, and take others off their source's grid.
bool Channels::is_own_constant(Value x) const {
  return x && x.constant() != nullptr && x.dtype() == DType::Float32 && uses_[x.id()] == 1 &&
         !x.constant()->steps;
}

/// The pattern of the node's result. Giving none fixes all inputs.
Channels::Pattern Channels::follow(const Node& node) {
  const Value x = node.inputs[0];
  const Value y = node.outputs[0];
  if (is_product(node.op)) return follow_product(node);
  if (node.op == Op::Reshape) return patterns_[x.id()];
  if (node.op == Op::Concat) return follow_concat(node);
  if (!ends_in_proportion(node.attributes) || x.rank() == 0) return {};
  if (node.op == Op::Binary) return follow_binary(node);
  return keeps_channels(node) && x.size(-1) == y.size(-1) ? read(x) : Pattern();
}

Channels::Pattern Channels::follow_product(const Node& node) {
  const Value bias = node.input(kBias);
  if (!is_own_constant(node.inputs[kWeights]) || (bias && bias.constant() == nullptr) ||
      !node.inputs[0].size(-1).known()) {
    return {};
  }
  read(node.inputs[0]);
  const Pattern sums = fresh(node.outputs[0].size(-1));
  if (node.input(kResidual)) tie(sums, node.input(kResidual));
  if (!ends_in_proportion(node.attributes)) fix(sums);
  return takes_gains(&node) ? fresh(node.outputs[0].size(-1)) : sums;
}

Channels::Pattern Channels::follow_binary(const Node& node) {
  Value carrier = node.inputs[0];
  Value other = node.inputs[1];
  const auto can_carry = [&](Value x) {
    return x.size(-1) == node.outputs[0].size(-1) &&
           std::ranges::any_of(of(x), [&](size_t channel) { return is_free(channel); });
  };
  switch (node.attributes.binary) {
    case BinaryFunction::Add:
    case BinaryFunction::Sub:
    case BinaryFunction::Min:
    case BinaryFunction::Max:
      if (!can_carry(carrier)) return {};
      tie(of(carrier), other);
      return of(carrier);
    case BinaryFunction::Mul:
      // Gains take time, and weights take a factor for nothing.
      if (!can_carry(carrier) || (takes_gains(carrier.producer()) && can_carry(other))) {
        std::swap(carrier, other);
      }
      [[fallthrough]];
    case BinaryFunction::Div:
    case BinaryFunction::Prelu:
      if (!can_carry(carrier)) return {};
      fix(patterns_[other.id()]);
      return of(carrier);
    default: return {};
  }
}

Channels::Pattern Channels::follow_concat(const Node& node) {
  const bool joins_channels = node.attributes.axis == node.outputs[0].rank() - 1;
  Pattern pattern;
  for (const Value part : node.inputs) {
    const Pattern own = read(part);
    if (own.empty()) return {};
    if (joins_channels || pattern.empty()) {
      pattern.insert(pattern.end(), own.begin(), own.end());
    } else {
      tie(pattern, part);
    }
  }
  return pattern;
}

std::unique_ptr<Graph> Channels::scaled(std::span<const double> factors) const {
  const auto factors_of = [&](Value x) {
    std::vector<float> own(x.size(-1).value(), 1);
    std::ranges::transform(of(x), own.begin(), [&](size_t channel) {
      return is_free(channel) ? static_cast<float>(factors[channel]) : 1;
    });
    return own;
  };
  const auto all_ones = [](const std::vector<float>& own) {
    return std::ranges::all_of(own, [](float factor) { return factor == 1; });
  };
  return rewritten(graph_, [&](const Node& node, const Sweep& sweep) -> Value {
    const Node& original = sweep.original();
    if (!is_product(node.op) || patterns_[original.outputs[0].id()].empty()) return {};
    std::vector<float> out = factors_of(original.outputs[0]);
    const std::vector<float> in = factors_of(original.inputs[0]);
    if (all_ones(out) && all_ones(in)) return {};

    Graph& graph = node.outputs[0].graph();
    const Value vector = graph.constant(Constant({std::ssize(out)}, out));
    std::vector<Value> inputs = node.inputs;
    if (takes_gains(&node) && !all_ones(out)) {
      inputs.resize(kGains + 1);
      inputs[kGains] = inputs[kGains] ? inputs[kGains] * vector : vector;
      std::ranges::fill(out, 1);
    } else if (node.input(kBias)) {
      inputs[kBias] = inputs[kBias] * vector;
    }
    Constant weights(inputs[kWeights].constant()->view());
    inputs[kWeights].constant()->forget();
    const std::span<float> values = weights.as<float>();
    for_each_weight(node, [&](size_t i, size_t n, size_t c) { values[i] *= out[n] / in[c]; });
    inputs[kWeights] = graph.constant(std::move(weights));
    return with_inputs(node, std::move(inputs));
  });
}

}  // namespace rt::converter
