// The numbers are nanoseconds, fitted to `rt bench --profile` on an AMD EPYC with AVX2. They hold
// for tensors that fit the caches; larger ones take longer, floats more so than bytes.
#include "converter/quantize/cost.h"

#include <algorithm>
#include <cmath>

#include "kernels/drivers/winograd_form.h"

namespace rt::converter {
namespace {

constexpr double kCall = 250;
constexpr double kFloatMultiplyAdd = 1 / 48.0;
constexpr double kIntegerMultiplyAdd = 1 / 130.0;
constexpr double kFloatDepthwiseTap = 0.032;
constexpr double kIntegerDepthwiseTap = 0.033;
/// Reading the weights, which is most of the time of a product with few rows.
constexpr double kWeightByte = 0.025;
/// Copying a patch: for each row of its window, and for each byte.
constexpr double kPatchRow = 2.2;
constexpr double kPatchByte = 0.0125;
/// The output stage, for each result.
constexpr double kFloatResult = 0.17;
constexpr double kStaticResult = 0.2;
constexpr double kDynamicResult = 0.28;
constexpr double kDepthwiseResult = 0.1;
constexpr double kGate = 2;
constexpr double kQuantizedElement = 0.17;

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

/// The time of an integer multiply-add, over that of the direct form with a headroom of 16.
double slowness(const Node& node, const Matrices& m, int headroom) {
  const double direct = headroom == 16 ? 1 : headroom == 8 ? 1.15 : headroom == 4 ? 1.4 : 1.65;
  if (!has_winograd_form(node, headroom)) return direct;
  // The products, and the transforms of the sums, the inputs and the weights.
  return std::min(direct, 0.55 + 25 / m.depth + 2 / m.columns + 45 / m.rows);
}

double product_time(const Node& node, const std::optional<Choice>& choice) {
  const Matrices m = matrices_of(node);
  const double columns = padded(m.columns);
  const double bytes = choice ? 1 : sizeof(float);
  if (node.op == Op::DepthwiseConv) {
    const double tap = choice ? kIntegerDepthwiseTap : kFloatDepthwiseTap;
    return m.rows * columns * (m.depth * tap + kDepthwiseResult);
  }
  const double weights = columns * (choice ? padded(m.depth) : m.depth);
  double row = weights * kFloatMultiplyAdd + columns * kFloatResult;
  if (choice) {
    row = weights * kIntegerMultiplyAdd * slowness(node, m, choice->headroom) +
          columns * (choice->precision == Precision::Static ? kStaticResult : kDynamicResult);
  }
  const std::vector<int32_t>& window = node.attributes.window;
  if (node.op == Op::Conv && (window[0] > 1 || window[1] > 1)) {
    row += window[0] * kPatchRow + m.depth * bytes * kPatchByte;
  }
  return m.groups * (m.rows * row + weights * bytes * kWeightByte);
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

double quantizing_time(Value x) { return kCall + elements(x) * kQuantizedElement; }

double estimated_time(const Node& node, const std::optional<Choice>& choice) {
  if (node.op == Op::Gather) return kCall + elements(node.outputs[0]) * kFloatResult;
  const Value x = node.inputs[0];
  if (node.op == Op::Recurrent) {
    const double step = product_time(node, choice) + (choice ? kCall : 0);
    return kCall + number(x.size(0)) * step + elements(x) * kGate;
  }
  const bool measures = choice && choice->precision != Precision::Static;
  return kCall + product_time(node, choice) + (measures ? quantizing_time(x) : 0);
}

double float_time(const Graph& graph) {
  double total = 0;
  for (const Node* node : graph.nodes()) {
    if (has_weights(*node)) total += estimated_time(*node, std::nullopt);
  }
  return total;
}

}  // namespace rt::converter
