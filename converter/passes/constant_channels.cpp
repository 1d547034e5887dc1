#include "converter/passes/constant_channels.h"

#include <algorithm>

#include "converter/ir/build.h"
#include "converter/ir/evaluate.h"
#include "converter/ir/rewrite.h"
#include "converter/passes/channel_bundles.h"
#include "kernels/packing.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;

/// For each channel of a bundle, whether it stays.
using Kept = std::vector<bool>;

/// The indices that stay of an axis along which the channels repeat.
std::vector<int64_t> kept_indices(const Kept& kept, Size size) {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < size.value(); ++i) {
    if (kept[i % kept.size()]) indices.push_back(i);
  }
  return indices;
}

Value narrowed(Value constant, int axis, const Kept& kept) {
  const std::vector<int64_t> indices = kept_indices(kept, constant.size(axis));
  return gather(constant, constant.graph().constant(Constant({std::ssize(indices)}, indices)),
                axis);
}

/// Taking inputs out of a layer changes which weights share a lane. Tells whether the headroom that
/// this loses would cost any CPU more time than the inputs do.
bool loses_by_headroom(const Node& layer, const Kept& kept) {
  const Constant& weights = *weights_of(layer).constant();
  if (weights.dtype() != DType::Int8) return false;
  const auto depth = static_cast<size_t>(weights.shape().back());
  const size_t rows = weights.elements() / depth;
  const int before = kernels::headroom_of(weights.as<int8_t>().data(), rows, depth);
  if (before == 0) return false;
  std::vector<int8_t> rest;
  for (const int64_t i : kept_indices(kept, weights.shape().elements())) {
    rest.push_back(weights.as<int8_t>()[i]);
  }
  const size_t new_depth = rest.size() / rows;
  const int after = kernels::headroom_of(rest.data(), rows, new_depth);
  if (after >= before) return false;

  if (layer.attributes.window == std::vector{3, 3} &&
      kernels::has_winograd_depth(1, depth / 9, before) &&
      !kernels::has_winograd_depth(1, new_depth / 9, after)) {
    return true;
  }
  return std::ranges::any_of(targets(), [&](const Target& target) {
    const auto time = [&](size_t k, int headroom) {
      return static_cast<double>(kernels::round_up(k, kernels::kDepthStep)) *
             target.costs.slowdown[kernels::headroom_index(headroom)];
    };
    return time(new_depth, after) > time(depth, before);
  });
}

/// The needed channels, and the first of the others up to a whole number of granules. Empty if all
/// should stay.
Kept choose_channels(const Bundle& bundle, size_t granule) {
  Kept kept = bundle.needed;
  auto count = static_cast<size_t>(std::count(kept.begin(), kept.end(), true));
  const size_t goal = kernels::round_up(std::max<size_t>(count, 1), granule);
  if (goal >= kept.size()) return {};
  for (size_t c = 0; count < goal; ++c) {
    if (!kept[c]) ++count;
    kept[c] = true;
  }
  const auto loses = [&](const Node* reader) { return loses_by_headroom(*reader, kept); };
  return std::ranges::any_of(bundle.readers, loses) ? Kept() : kept;
}

/// Takes inputs out of a dense layer. Each counts as the value of its interval that is nearest to
/// zero: that is right for a constant, and keeps a channel that is not needed within its own
/// interval, on which later layers may rely.
void fold_inputs(Node& layer, std::span<const Interval> x, const Kept& kept) {
  const int64_t channels = layer.outputs[0].size(-1).value();
  const float zero = input_zero(layer);
  std::vector<double> sums(channels);
  for (int64_t n = 0; n < channels; ++n) {
    const std::vector<double> weights = weight_row(layer, n);
    for (size_t k = 0; k < weights.size(); ++k) {
      const size_t c = k % kept.size();
      if (!kept[c]) sums[n] += weights[k] * std::clamp(zero, x[c].low, x[c].high);
    }
  }
  layer.inputs[product::kWeights] = narrowed(layer.inputs[product::kWeights], -1, kept);
  if (std::ranges::count(sums, 0.0) == channels) return;

  // Offsets wrap around as the sums do, which the way through int64 keeps.
  const bool integer = weights_of(layer).dtype() == DType::Int8;
  const Constant exact({channels}, sums);
  const Value added = layer.outputs[0].graph().constant(
      integer ? converted(converted(exact, DType::Int64), DType::Int32)
              : converted(exact, DType::Float32));
  const size_t operand = integer ? product::kOffsets : product::kBias;
  layer.set_input(operand, layer.input(operand) ? layer.inputs[operand] + added : added);
}

/// Takes channels out of the constants and sizes of a node whose result is in a bundle.
void narrow_result(Node& node, const Kept& kept) {
  if (node.op == Op::Reshape) {
    const int64_t repeats = node.sizes.back().value() / std::ssize(kept);
    node.sizes.back() = repeats * std::count(kept.begin(), kept.end(), true);
  }
  if (!is_product(node.op) && node.op != Op::Binary) return;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Value& x = node.inputs[i];
    if (!x || x.constant() == nullptr || (is_product(node.op) && i == product::kInput)) continue;
    const int axis = is_product(node.op) && i == product::kWeights ? -2 : -1;
    if (x.size(axis) != 1) x = narrowed(x, axis, kept);
  }
}

/// A rule must keep each value's type. So the narrow tensors of a bundle grow beside the copies of
/// the wide ones, which fall out of use as the layers at its end turn to the narrow ones.
class Narrowing {
 public:
  Narrowing(const Graph& graph, const Bundles& bundles, const std::vector<Kept>& kept)
      : bundles_(bundles), kept_(kept), narrow_(graph.value_count()) {}

  Value operator()(Node node, const Sweep& sweep) {
    const Node& original = sweep.original();
    const Kept* of_result = kept_of(original.outputs[0]);
    bool changes = of_result != nullptr;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (kept_of(original.inputs[i]) == nullptr) continue;
      node.inputs[i] = narrow_[original.inputs[i].id()];
      // A sweep shows no node that has given way to a simpler one. The wide copies are right too.
      if (!node.inputs[i]) return {};
      changes = true;
    }
    if (!changes) return {};
    if (node.op == Op::Linear || node.op == Op::Conv) {
      const Value x = original.inputs[product::kInput];
      if (const Kept* of_input = kept_of(x)) fold_inputs(node, bundles_.intervals(x), *of_input);
    }
    Graph& graph = node.outputs[0].graph();
    if (of_result == nullptr) return graph.add(std::move(node));
    narrow_result(node, *of_result);
    narrow_[original.outputs[0].id()] = graph.add(std::move(node));
    return {};
  }

 private:
  /// Null if the tensor keeps all its channels.
  const Kept* kept_of(Value x) const {
    const std::optional<size_t> bundle = bundles_.index_of(x);
    return bundle && !kept_[*bundle].empty() ? &kept_[*bundle] : nullptr;
  }

  const Bundles& bundles_;
  const std::vector<Kept>& kept_;
  /// By the id of a value of the old graph.
  std::vector<Value> narrow_;
};

}  // namespace

size_t remove_constant_channels(std::unique_ptr<Graph>& graph, const Target& target, bool floats) {
  const Bundles bundles(*graph, floats);
  std::vector<Kept> kept;
  size_t removed = 0;
  for (const Bundle& bundle : bundles.all()) {
    kept.push_back(choose_channels(bundle, target.channel_granule));
    removed += std::count(kept.back().begin(), kept.back().end(), false);
  }
  if (removed > 0) graph = rewritten(*graph, Narrowing(*graph, bundles, kept));
  return removed;
}

}  // namespace rt::converter
