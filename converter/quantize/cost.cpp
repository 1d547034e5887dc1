#include "converter/quantize/cost.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/layers.h"
#include "converter/quantize/float_forms.h"
#include "converter/quantize/patch_rows.h"

namespace rt::converter {
namespace {

using kernels::Costs;

// The work around the products is the same code on every CPU. These are its nanoseconds on AVX2,
// fitted to `rt bench --profile`, and Costs::elementwise scales them.
constexpr double kCall = 250;
/// im2col: for each row of a window, and for each byte.
constexpr double kPatchRow = 2.2;
constexpr double kPatchByte = 0.0125;
/// The output stage, for each result.
constexpr double kFloatResult = 0.17;
constexpr double kStaticResult = 0.2;
constexpr double kDynamicResult = 0.28;
/// Scaling the sum of one block.
constexpr double kBlockResult = 0.08;
constexpr double kDepthwiseResult = 0.1;
constexpr double kGate = 2;
constexpr double kQuantizedElement = 0.17;
/// Gathering rows of floats into a tensor: for each tap, and for each element.
constexpr double kGatheredTap = 4;
constexpr double kGatheredElement = 0.2;
/// Choosing the scale of one position.
constexpr double kPositionScale = 3;
/// A stored weight becomes a float anew for each tile of rows.
constexpr double kDequantizedWeight = 0.1;
constexpr double kTileRows = 64;

/// A file that is larger by some share is as bad as a run that is longer by this part of it.
constexpr double kTimeForSize = 0.25;

double number(Size size) { return static_cast<double>(at_largest(size)); }
double elements(Value x) { return number(x.shape().elements()); }
/// Kernels work on 16 channels at a time, and integer ones on 16 of the depth too.
double padded(double count) { return 16 * std::ceil(count / 16); }

/// A node as `groups` products of [rows, depth] and [depth, columns].
struct Matrices {
  double groups, rows, depth, columns;
};

Matrices matrices_of(const Node& node) {
  const Value weights = node.inputs[1];
  const double depth = number(weights.size(-1));
  const double channels = elements(weights) / depth;
  const double groups = node.op == Op::Conv ? number(weights.size(0)) : 1;
  const double rows = node.op == Op::Recurrent ? number(node.inputs[0].size(1))
                                               : elements(node.outputs[0]) / channels;
  return {groups, rows, depth, channels / groups};
}

bool has_winograd_form(const Node& node, int headroom) {
  const Attributes& attributes = node.attributes;
  const auto fits = [&](size_t axis) {
    return kernels::fits_winograd(attributes.window[axis], attributes.strides[axis],
                                  attributes.dilations[axis]);
  };
  const Value weights = node.inputs[1];
  return node.op == Op::Conv && fits(0) && fits(1) &&
         kernels::has_winograd_depth(weights.size(0).value(), weights.size(-1).value() / 9,
                                     headroom);
}

/// Of gathering and quantizing them.
double patch_rows_time(const Costs& costs, const Node& node) {
  const Matrices m = matrices_of(node);
  const std::vector<int32_t>& window = node.attributes.window;
  double row = kPositionScale + m.depth * kQuantizedElement;
  if (!is_pointwise(node)) row += kGatheredTap * window[0] * window[1] + m.depth * kGatheredElement;
  return (kCall + m.rows * row) * costs.elementwise;
}

/// The time of an integer multiply-add, over that of the direct form with a headroom of 16.
double slowdown(const Costs& costs, const Node& node, const Matrices& m, int headroom) {
  const double direct = costs.slowdown[kernels::headroom_index(headroom)];
  if (costs.winograd == nullptr || !has_winograd_form(node, headroom)) return direct;
  // Fitted to whole models, where tiles of 16 pixels overhang the edges of an image, and a large
  // image has its weights transformed more than once.
  constexpr double kOverhang = 1.2;
  constexpr double kRepeats = 1.62;
  const kernels::WinogradCosts& winograd = *costs.winograd;
  const double tile =
      kOverhang * winograd.products + winograd.sums / (m.depth / 9) + winograd.inputs / m.columns;
  const double pixel = tile / 16 + kRepeats * winograd.weights / m.rows;
  return std::min(direct, pixel / winograd.direct[kernels::headroom_index(16)]);
}

double product_time(const Costs& costs, const Node& node, const std::optional<Choice>& choice) {
  const Matrices m = matrices_of(node);
  const double columns = padded(m.columns);
  const double bytes = choice ? 1 : sizeof(float);
  if (node.op == Op::DepthwiseConv) {
    const double tap = choice ? costs.integer_depthwise : costs.float_depthwise;
    return m.rows * columns * (m.depth * tap + kDepthwiseResult * costs.elementwise);
  }
  const double weights = columns * (choice ? padded(m.depth) : m.depth);
  double multiply_add = costs.float_gemm;
  double rest = columns * kFloatResult;
  const bool gathered = choice && is_on_patch_rows(node, *choice);
  if (choice) {
    multiply_add =
        costs.integer_gemm * (gathered ? costs.slowdown[kernels::headroom_index(choice->headroom)]
                                       : slowdown(costs, node, m, choice->headroom));
    rest = columns * (choice->precision == Precision::Static ? kStaticResult : kDynamicResult);
    if (choice->precision == Precision::Blocks) rest += weights / choice->block * kBlockResult;
  }
  const std::vector<int32_t>& window = node.attributes.window;
  if (node.op == Op::Conv && !gathered && (window[0] > 1 || window[1] > 1)) {
    rest += window[0] * kPatchRow + m.depth * bytes * kPatchByte;
  }
  const double row = weights * multiply_add + rest * costs.elementwise;
  return m.groups * (m.rows * row + weights * bytes * costs.weight_byte);
}

/// What a float product takes more, or less, if its weights are stored in int8.
double dequantizing_time(const Costs& costs, const Node& node) {
  const double tiles = std::ceil(matrices_of(node).rows / kTileRows);
  return elements(node.inputs[1]) *
         (tiles * kDequantizedWeight * costs.elementwise - (sizeof(float) - 1) * costs.weight_byte);
}

double weight_bytes(const Node& layer, const std::optional<Choice>& choice) {
  const double count = elements(weights_of(layer));
  if (!choice) return count * sizeof(float);
  if (choice->precision != Precision::Blocks) return count;
  return count * choice->bits / 8 + count / choice->block * sizeof(float);
}

std::optional<Choice> choice_of(const Node& layer, const Plan& plan) {
  const auto entry = plan.find(&layer);
  return entry != plan.end() ? std::optional(entry->second) : std::nullopt;
}

}  // namespace

uint64_t multiply_adds(const Node& node) {
  if (node.op == Op::Gather) return 0;
  // The input of a recurrence has an element for each gate of each step.
  const Value sums = node.op == Op::Recurrent ? node.inputs[0] : node.outputs[0];
  const Size count =
      Size(at_largest(sums.shape().elements())) * at_largest(node.inputs[1].size(-1));
  return count == Size::kInvalid ? INT64_MAX : count.value();
}

int useful_headroom(const Target& target, const Node& node, int headroom) {
  const Matrices m = matrices_of(node);
  const auto time = [&](int each) { return slowdown(target.costs, node, m, each); };
  // The direct form keeps its speed too, since smaller images take it.
  const int least = target.useful_headroom(headroom);
  for (const int less : {0, 4, 8}) {
    if (less >= least && time(less) <= time(headroom)) return less;
  }
  return headroom;
}

double quantizing_time(const Target& target, Value x) {
  return (kCall + elements(x) * kQuantizedElement) * target.costs.elementwise;
}

double estimated_time(const Target& target, const Node& node, const std::optional<Choice>& choice) {
  const Costs& costs = target.costs;
  const Value x = node.inputs[0];
  // A table counts as if all of it were read, so that its size has a price.
  if (node.op == Op::Gather) return elements(x) * (choice ? 1 : sizeof(float)) * costs.weight_byte;
  const double call = kCall * costs.elementwise;
  if (choice && choice->precision == Precision::Stored) {
    return call + product_time(costs, node, std::nullopt) + dequantizing_time(costs, node);
  }
  const double product = product_time(costs, node, choice);
  if (choice && is_on_patch_rows(node, *choice)) {
    return call + product + patch_rows_time(costs, node);
  }
  if (node.op == Op::Recurrent) {
    const double step = product + (choice ? call : 0);
    return call + number(x.size(0)) * step + elements(x) * kGate * costs.elementwise;
  }
  const bool measures = choice && choice->precision != Precision::Static;
  return call + product + (measures ? quantizing_time(target, x) : 0);
}

double planned_time(const Target& target, const Node& layer, const Plan& plan) {
  return estimated_time(target, layer, choice_of(layer, plan));
}

double estimated_time(const Target& target, const Graph& graph, const Plan& plan) {
  double total = 0;
  for (const Node* node : graph.nodes()) {
    if (is_layer(*node)) total += planned_time(target, *node, plan);
  }
  return total;
}

CostModel::CostModel(const Target& target, const Graph& graph, const Plan& first)
    : target_(target), layers_(graph.nodes()) {
  std::erase_if(layers_, [](const Node* node) { return !is_layer(*node); });
  double bytes = 1;
  for (const Node* layer : layers_) bytes += weight_bytes(*layer, choice_of(*layer, first));
  byte_price_ = kTimeForSize * estimated_time(target, graph, first) / bytes;
}

double CostModel::of(const Node& layer, const std::optional<Choice>& choice) const {
  const double saving = choice ? 0 : toom_cook_saving(target_, layer, byte_price_);
  return estimated_time(target_, layer, choice) + byte_price_ * weight_bytes(layer, choice) -
         saving;
}

double CostModel::of(const Plan& plan) const {
  double total = 0;
  for (const Node* layer : layers_) total += of(*layer, choice_of(*layer, plan));
  return total;
}

}  // namespace rt::converter
