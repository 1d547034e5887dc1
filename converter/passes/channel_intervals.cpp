#include "converter/passes/channel_intervals.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/evaluate.h"
#include "kernels/float_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

namespace product = ops::product;
using Known = std::span<const Interval>;

Interval any_value(DType dtype) {
  return dtype == DType::UInt8 ? Interval{0, 255} : Interval{-FLT_MAX, FLT_MAX};
}

Interval including(Interval x, float value) {
  return {std::min(x.low, value), std::max(x.high, value)};
}

float to_finite(double x) { return static_cast<float>(std::clamp<double>(x, -FLT_MAX, FLT_MAX)); }

// A function that is monotonic in each of two operands has its extremes where both are at an end of
// their intervals. So the runtime's own code bounds a result by running on four rows of corners.
constexpr size_t kCorners = 4;

bool takes_high_end(size_t corner, size_t operand) { return (corner >> operand) % 2 == 1; }

Constant corners_of(Known x, size_t operand, DType dtype) {
  std::vector<float> values;
  values.reserve(kCorners * x.size());
  for (size_t corner = 0; corner < kCorners; ++corner) {
    for (const Interval each : x) {
      values.push_back(takes_high_end(corner, operand) ? each.high : each.low);
    }
  }
  return converted(Constant({kCorners, std::ssize(x)}, values), dtype);
}

/// `enclosed` tells for each channel whether the results at the corners enclose all others.
Intervals around_corners(const Constant& results, const std::vector<bool>& enclosed) {
  const Constant floats = converted(results, DType::Float32);
  Intervals intervals(enclosed.size(), any_value(results.dtype()));
  for (size_t c = 0; c < enclosed.size(); ++c) {
    std::array<float, kCorners> values{};
    for (size_t i = 0; i < kCorners; ++i) values[i] = floats.as<float>()[i * enclosed.size() + c];
    if (!enclosed[c] || std::ranges::any_of(values, [](float x) { return std::isnan(x); }))
      continue;
    intervals[c] = {to_finite(std::ranges::min(values)), to_finite(std::ranges::max(values))};
  }
  return intervals;
}

template <class T>
const T* elements_or_null(Value constant) {
  return constant ? constant.constant()->as<T>().data() : nullptr;
}

/// The least and the greatest sum of an output channel, with its offset. `x` includes the padding.
std::array<double, 2> sum_bounds(const Node& node, size_t channel, Known x) {
  if (node.op == Op::DepthwiseConv) x = x.subspan(channel % x.size(), 1);
  const int32_t* offsets = elements_or_null<int32_t>(node.input(product::kOffsets));
  double low = offsets != nullptr ? offsets[channel] : 0;
  double high = low;
  size_t c = 0;
  for (const double weight : weight_row(node, channel)) {
    low += std::min(weight * x[c].low, weight * x[c].high);
    high += std::max(weight * x[c].low, weight * x[c].high);
    if (++c == x.size()) c = 0;
  }
  return {low, high};
}

/// Runs the product's output stage on rows of sums that hold their offsets already.
Constant finish_sums(const Node& node, Constant sums, Known residual) {
  const Attributes& attributes = node.attributes;
  const Value y = node.outputs[0];
  Constant result(y.dtype(), {kCorners, y.size(-1).value()});
  const Constant added = corners_of(residual, 1, y.dtype());
  kernels::OutputStage stage{.channels = static_cast<size_t>(y.size(-1).value()),
                             .bias = elements_or_null<float>(node.input(product::kBias)),
                             .scales = elements_or_null<float>(node.input(product::kScales)),
                             .residual = residual.empty() ? nullptr : added.view().data,
                             .residual_type = static_cast<kernels::Element>(y.dtype()),
                             .unary = static_cast<kernels::Unary>(attributes.unary),
                             .min = attributes.min,
                             .max = attributes.max,
                             .result = result.as<std::byte>().data(),
                             .result_type = static_cast<kernels::Element>(y.dtype())};
  if (!attributes.quantization.empty()) {
    stage.residual_scale = attributes.quantization[product::kOfResidual].scale();
    stage.residual_zero = attributes.quantization[product::kOfResidual].zero_point();
    stage.result_scale = attributes.quantization[product::kOfResult].scale();
    stage.result_zero = attributes.quantization[product::kOfResult].zero_point();
  }
  const kernels::SumTile tile{.sums = sums.as<std::byte>().data(),
                              .integer = sums.dtype() == DType::Int32,
                              .stride = static_cast<size_t>(sums.shape().back()),
                              .rows = kCorners,
                              .columns = stage.channels};
  kernels::kernel_sets().front().floating->finish(stage, tile);
  return result;
}

Intervals product_intervals(const Node& node, Known input, Known residual) {
  const DType dtype = node.inputs[product::kInput].dtype();
  Intervals x(input.begin(), input.end());
  if (x.empty()) x = {any_value(dtype)};
  if (is_padded(node)) {
    for (Interval& each : x) each = including(each, input_zero(node));
  }
  const bool integer = dtype == DType::UInt8;
  const auto channels = static_cast<size_t>(node.outputs[0].size(-1).value());
  const size_t stride = kernels::round_up(channels, kernels::kPanel);
  Constant sums(integer ? DType::Int32 : DType::Float32, {kCorners, static_cast<int64_t>(stride)});
  std::vector<bool> enclosed(channels);
  for (size_t n = 0; n < channels; ++n) {
    const auto [low, high] = sum_bounds(node, n, x);
    const bool may_wrap = integer && (low < INT32_MIN || high > INT32_MAX);
    if (may_wrap || !std::isfinite(low + high)) continue;
    enclosed[n] = node.attributes.unary == UnaryFunction::Identity ||
                  (low == high && (residual.empty() || residual[n].is_constant()));
    for (size_t corner = 0; corner < kCorners; ++corner) {
      const double sum = takes_high_end(corner, 0) ? high : low;
      if (integer) {
        sums.as<int32_t>()[corner * stride + n] = static_cast<int32_t>(sum);
      } else {
        sums.as<float>()[corner * stride + n] = to_finite(sum);
      }
    }
  }
  return around_corners(finish_sums(node, std::move(sums), residual), enclosed);
}

/// Of a constant that has one element, or one for each channel.
Intervals constant_intervals(Value x, size_t channels) {
  const Constant floats = converted(*x.constant(), DType::Float32);
  Intervals intervals(channels);
  for (size_t c = 0; c < channels; ++c) {
    const float value = floats.as<float>()[c % floats.elements()];
    intervals[c] = {value, value};
  }
  return intervals;
}

bool is_monotonic(const Node& node) {
  if (node.op == Op::Unary) return node.attributes.unary == UnaryFunction::Identity;
  const BinaryFunction function = node.attributes.binary;
  const bool wraps =
      node.outputs[0].dtype() == DType::UInt8 && node.attributes.quantization.empty();
  return !wraps && (function <= BinaryFunction::Mul || function == BinaryFunction::Min ||
                    function == BinaryFunction::Max);
}

Intervals function_intervals(const Node& node, const std::array<Known, 2>& known) {
  const DType dtype = node.outputs[0].dtype();
  const size_t channels = std::max(known[0].size(), known[1].size());
  std::vector<bool> enclosed(channels, true);
  std::vector<Constant> corners;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Intervals x = known[i].empty() ? constant_intervals(node.inputs[i], channels)
                                         : Intervals(known[i].begin(), known[i].end());
    for (size_t c = 0; c < channels; ++c) {
      if (!is_monotonic(node) && !x[c].is_constant()) enclosed[c] = false;
    }
    corners.push_back(corners_of(x, i, dtype));
  }
  const std::array<const Constant*, 2> inputs = {&corners.front(), &corners.back()};
  const Type type = {dtype, {kCorners, static_cast<int64_t>(channels)}};
  return around_corners(evaluate(node, {inputs.data(), corners.size()}, {&type, 1}).front(),
                        enclosed);
}

Interval looked_up(const Node& lookup, Interval x) {
  const uint8_t* table = elements_or_null<uint8_t>(lookup.inputs[1]);
  const auto [low, high] =
      std::minmax_element(table + static_cast<int>(x.low), table + static_cast<int>(x.high) + 1);
  return {static_cast<float>(*low), static_cast<float>(*high)};
}

/// Whether a Pool or a Reduce may have a result that no element goes into.
bool may_reduce_nothing(const Node& node) {
  const Attributes& attributes = node.attributes;
  const auto may_be_empty = [](Size size) { return range_of(size).min == 0; };
  const auto is_empty_axis = [&](int axis) { return may_be_empty(node.inputs[0].size(axis)); };
  if (node.op == Op::Reduce) return std::ranges::any_of(attributes.axes, is_empty_axis);
  if (!is_padded(node)) return false;
  for (const int axis : {0, 1}) {
    const int64_t padding =
        std::max(range_of(node.sizes[axis]).max, range_of(node.sizes[2 + axis]).max) +
        (attributes.ceil_mode ? attributes.strides[axis] - 1 : 0);
    if (is_empty_axis(1 + axis) || attributes.dilations[axis] > 1 ||
        padding >= attributes.window[axis]) {
      return true;
    }
  }
  return false;
}

/// How a mean of uint8 rounds depends on how many elements it has, which differs at the borders and
/// with the shape. The margin covers its four roundings for any count.
Interval requantized_mean(Interval x, Quantization from, Quantization to) {
  constexpr double kMargin = 1e-6;
  const float ratio = from.scale() / to.scale();
  if (!(ratio > 0 && is_ordinary(ratio) && is_ordinary(to.scale()))) return any_value(DType::UInt8);
  const auto bound = [&](double value, double side) {
    const double steps = (value - from.zero_point()) * from.scale() / to.scale();
    const double rounded = std::nearbyint(steps + side * kMargin * std::abs(steps));
    return static_cast<float>(std::clamp(rounded + to.zero_point(), 0.0, 255.0));
  };
  return {bound(x.low, -1), bound(x.high, 1)};
}

Interval reduced(const Node& node, Interval x) {
  if (!(takes_mean(node) || picks_elements(node)) || may_reduce_nothing(node)) {
    return any_value(node.outputs[0].dtype());
  }
  const std::vector<Quantization>& quantization = node.attributes.quantization;
  if (takes_mean(node) && node.attributes.count_padding && is_padded(node)) {
    x = including(x, quantization.empty() ? 0 : static_cast<float>(quantization[0].zero_point()));
  }
  return quantization.empty() ? x : requantized_mean(x, quantization[0], quantization[1]);
}

}  // namespace

std::vector<double> weight_row(const Node& product, size_t channel) {
  const Constant& weights = *product.inputs[product::kWeights].constant();
  const auto depth = static_cast<size_t>(weights.shape().back());
  if (weights.dtype() == DType::Float32) {
    const auto row = weights.as<float>().subspan(channel * depth, depth);
    return {row.begin(), row.end()};
  }
  const auto integers = weights.as<int8_t>().subspan(channel * depth, depth);
  std::vector<double> row(integers.begin(), integers.end());
  if (const int32_t* zeros = elements_or_null<int32_t>(product.input(product::kWeightZeros))) {
    for (double& weight : row) weight -= zeros[channel];
  }
  return row;
}

float input_zero(const Node& product) {
  const std::vector<Quantization>& quantization = product.attributes.quantization;
  if (product.inputs[product::kInput].dtype() != DType::UInt8 || quantization.empty()) return 0;
  return static_cast<float>(quantization[product::kOfInput].zero_point());
}

bool is_padded(const Node& node) {
  return node.attributes.ceil_mode ||
         std::ranges::any_of(node.sizes, [](Size padding) { return padding != 0; });
}

Intervals result_intervals(const Node& node, Known first, Known second) {
  if (is_product(node.op)) return product_intervals(node, first, second);
  if (node.op == Op::Unary || node.op == Op::Binary) {
    return function_intervals(node, {first, second});
  }
  Intervals intervals(first.begin(), first.end());
  const float fill = node.op == Op::Pad ? constant_intervals(node.inputs[1], 1)[0].low : 0;
  for (Interval& x : intervals) {
    if (node.op == Op::Lookup) x = looked_up(node, x);
    if (node.op == Op::Pool || node.op == Op::Reduce) x = reduced(node, x);
    if (node.op == Op::Pad) x = is_ordinary(fill) ? including(x, fill) : any_value(DType::Float32);
  }
  return intervals;
}

}  // namespace rt::converter
