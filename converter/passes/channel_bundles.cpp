#include "converter/passes/channel_bundles.h"

#include <algorithm>
#include <numeric>

#include "converter/ir/rewrite.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

constexpr size_t kIntervalsPerWeight = 16;

/// Whether each channel of the result comes from that channel of the first input alone, and in the
/// same way as all others.
bool treats_channels_alike(const Node& node, size_t channels) {
  const Size size = node.outputs[0].size(-1);
  const int last = node.inputs[0].rank() - 1;
  switch (node.op) {
    case Op::Unary:
    case Op::Pool: return true;
    case Op::Lookup: return node.inputs[1].constant() != nullptr;
    case Op::Pad: return node.inputs[1].constant() != nullptr && size == node.inputs[0].size(-1);
    case Op::Reduce: return std::ranges::count(node.attributes.axes, last) == 0;
    case Op::Transpose: return node.attributes.axes.back() == last;
    case Op::Reshape:
      return size.known() && size != 0 && size % static_cast<int64_t>(channels) == 0;
    default: return false;
  }
}

}  // namespace

Bundles::Bundles(const Graph& graph, bool floats)
    : floats_(floats),
      uses_(count_uses(graph)),
      intervals_(graph.value_count()),
      parents_(graph.value_count()),
      indices_(graph.value_count()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  const std::vector<const Node*> nodes = graph.nodes();
  // Of these tensors, every channel is read.
  std::vector<Value> whole = graph.results();
  std::vector<const Node*> dense_layers;
  for (const Node* node : nodes) {
    std::vector<size_t> understood;
    if (const auto tied = tied_inputs(*node); tied && follow(*node, *tied)) understood = *tied;
    if (is_own_layer(*node) && node->op != Op::DepthwiseConv) {
      dense_layers.push_back(node);
      understood.push_back(product::kInput);
    }
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (std::ranges::count(understood, i) == 0) whole.push_back(node->inputs[i]);
    }
  }
  number_bundles(nodes);

  // Need spreads from the results toward the inputs. It looks at each row of weights only once.
  for (const Value x : whole) {
    const std::optional<size_t> bundle = index_of(x);
    for (size_t c = 0; bundle && spare_[*bundle] > 0; ++c) need(*bundle, c);
  }
  for (const Node* layer : dense_layers) {
    if (const auto from = index_of(layer->inputs[0])) bundles_[*from].readers.push_back(layer);
    if (const auto to = index_of(layer->outputs[0])) {
      bundles_[*to].writers.push_back(layer);
    } else {
      for (int64_t n = 0; n < layer->outputs[0].size(-1).value(); ++n) need_inputs(*layer, n);
    }
  }
  while (!pending_.empty()) {
    const auto [bundle, channel] = pending_.back();
    pending_.pop_back();
    for (const Node* layer : bundles_[bundle].writers) {
      if (!intervals(layer->outputs[0])[channel].is_constant()) need_inputs(*layer, channel);
    }
  }
}

std::optional<size_t> Bundles::index_of(Value x) const {
  return intervals(x).empty() ? std::nullopt : std::optional(indices_[x.id()]);
}

std::span<const Interval> Bundles::intervals(Value x) const {
  return x ? std::span(intervals_[x.id()]) : std::span<const Interval>();
}

bool Bundles::is_followed(Value x) const {
  return x.rank() > 0 && (x.dtype() == DType::UInt8 || (floats_ && x.dtype() == DType::Float32));
}

/// Whether the node is a product whose rows and columns can be taken out. Shared weights would be
/// stored once more for that, and deferred ones read once more.
bool Bundles::is_own_layer(const Node& node) const {
  if (!is_product(node.op) || !is_layer(node) || !is_followed(node.inputs[product::kInput])) {
    return false;
  }
  for (size_t i = product::kWeights; i < node.inputs.size(); ++i) {
    if (i == product::kResidual || !node.inputs[i]) continue;
    if (i > product::kWeightZeros || node.inputs[i].constant() == nullptr) return false;
  }
  const Value weights = node.inputs[product::kWeights];
  return uses_[weights.id()] == 1 && !weights.constant()->deferred() &&
         (node.op != Op::Conv || weights.size(0) == 1);
}

/// The inputs that are in one bundle with the node's result. Nothing if that is in no bundle.
std::optional<std::vector<size_t>> Bundles::tied_inputs(const Node& node) const {
  const Value y = node.outputs[0];
  if (!is_followed(y)) return std::nullopt;
  std::vector<size_t> tied;
  if (is_own_layer(node)) {
    if (node.op == Op::DepthwiseConv) tied.push_back(product::kInput);
    if (node.input(product::kResidual)) tied.push_back(product::kResidual);
  } else if (node.op == Op::Binary) {
    // Plain integers may fail a run by their values.
    if (y.dtype() == DType::UInt8 && node.attributes.quantization.empty()) return std::nullopt;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value x = node.inputs[i];
      if (x.constant() == nullptr || x.shape().elements() != x.size(-1)) tied.push_back(i);
    }
  } else {
    const size_t channels = intervals(node.input(0)).size();
    if (channels == 0 || !treats_channels_alike(node, channels)) return std::nullopt;
    return std::vector<size_t>{0};
  }
  const auto fits = [&](size_t i) {
    const Value x = node.inputs[i];
    return index_of(x) && x.dtype() == y.dtype() && x.size(-1) == y.size(-1) &&
           x.size(-1) == std::ssize(intervals(x));
  };
  return std::ranges::all_of(tied, fits) ? std::optional(tied) : std::nullopt;
}

/// Puts the node's result in a bundle, unless the credit has run out.
bool Bundles::follow(const Node& node, const std::vector<size_t>& tied) {
  const bool layer = is_product(node.op);
  const std::span<const Interval> first = intervals(node.inputs[0]);
  const std::span<const Interval> second =
      intervals(layer ? node.input(product::kResidual) : node.input(1));
  if (layer) {
    credit_ += kIntervalsPerWeight * weights_of(node).constant()->elements();
  } else {
    const size_t channels = std::max(first.size(), second.size());
    if (credit_ < channels) return false;
    credit_ -= channels;
  }
  const size_t y = node.outputs[0].id();
  intervals_[y] = result_intervals(node, first, second);
  for (const size_t i : tied) {
    const size_t tree = root(node.inputs[i].id());
    parents_[root(y)] = tree;
  }
  return true;
}

size_t Bundles::root(size_t value) {
  while (parents_[value] != value) value = parents_[value] = parents_[parents_[value]];
  return value;
}

void Bundles::number_bundles(const std::vector<const Node*>& nodes) {
  std::vector<size_t> members;
  for (const Node* node : nodes) {
    const size_t y = node->outputs[0].id();
    if (intervals_[y].empty()) continue;
    members.push_back(y);
    if (root(y) != y) continue;
    indices_[y] = bundles_.size();
    bundles_.push_back({.needed = std::vector<bool>(intervals_[y].size())});
    spare_.push_back(intervals_[y].size());
  }
  for (const size_t y : members) indices_[y] = indices_[root(y)];
}

void Bundles::need(size_t bundle, size_t channel) {
  if (bundles_[bundle].needed[channel]) return;
  bundles_[bundle].needed[channel] = true;
  --spare_[bundle];
  pending_.emplace_back(bundle, channel);
}

/// Needs the inputs of one output channel of a dense layer.
void Bundles::need_inputs(const Node& layer, size_t channel) {
  const std::optional<size_t> bundle = index_of(layer.inputs[product::kInput]);
  if (!bundle || spare_[*bundle] == 0) return;
  const std::span<const Interval> x = intervals(layer.inputs[product::kInput]);
  const std::vector<double> weights = weight_row(layer, channel);
  const bool padded = is_padded(layer);
  const float padding = input_zero(layer);
  for (size_t k = 0; k < weights.size(); ++k) {
    const size_t c = k % x.size();
    const bool same_everywhere = x[c].is_constant() && (!padded || x[c].low == padding);
    if (weights[k] != 0 && !same_everywhere) need(*bundle, c);
  }
}

}  // namespace rt::converter
