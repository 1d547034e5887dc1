#include <algorithm>

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/patches.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value conv(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  return lower::convolution(x, weights, call.optional_input(2), read_window(call, x, weights),
                            call.integer("group", 1));
}

/// ONNX Runtime and Paddle round a count of windows toward zero, so an input that is less than a
/// stride too short still has one window. Models of theirs rely on it.
lower::Window pool_window(const Call& call, Value x) {
  lower::Window window = read_window(call, x);
  lower::check_window(x, window);
  if (call.flag("count_include_pad")) return window;
  for (int i = 0; i < std::ssize(window); ++i) {
    lower::WindowAxis& axis = window[i];
    const Size missing = axis.reach() - (axis.before + x.size(2 + i) + axis.after);
    axis.after = axis.after + min(max(missing, 0), axis.stride - 1);
  }
  return window;
}

template <Reduction kReduction>
Value pool(const Call& call) {
  const Value x = call.input(0);
  return lower::pool(x, pool_window(call, x),
                     {.reduction = kReduction,
                      .ceil_mode = call.flag("ceil_mode"),
                      .count_padding = call.flag("count_include_pad")});
}

/// With count_include_pad, the reference of ONNX also counts the overhang of ceil_mode, and PyTorch
/// and ONNX Runtime do not. Exported models mean the latter, but PyTorch has no dilated mean.
Value average_pool(const Call& call) {
  const Value x = call.input(0);
  const lower::Window window = read_window(call, x);
  const bool dilated =
      std::ranges::any_of(window, [](const auto& axis) { return axis.dilation > 1; });
  if (!dilated || !call.flag("ceil_mode") || !call.flag("count_include_pad")) {
    return pool<Reduction::Mean>(call);
  }
  return lower::pool(x, lower::with_overhang(x, window),
                     {.reduction = Reduction::Mean, .count_padding = true});
}

Values max_pool(const Call& call) {
  const Value y = pool<Reduction::Max>(call);
  if (call.output_count() == 1) return {y};
  Graph& graph = call.graph();
  const Value x = call.input(0);
  const Size area = x.shape().elements(2, x.rank());
  Value places = lower::max_pool_positions(x, pool_window(call, x), call.flag("ceil_mode"));
  if (call.flag("storage_order")) {
    Value by_column = size_scalar(graph, 0);
    for (int axis = 2; axis < x.rank(); ++axis) {
      by_column = by_column + lower::positions(graph, x.size(axis), axis, x.rank()) *
                                  size_scalar(graph, x.shape().elements(2, axis));
    }
    places = gather(reshape(by_column, {area}), places, 0);
  }
  const Value planes = reshape(iota(graph, x.size(0) * x.size(1)), {x.size(0), x.size(1)});
  return {y, places + lower::along_axis(planes * size_scalar(graph, area), 0, x.rank())};
}

Value col2im(const Call& call) {
  return lower::overlap_add(call.input(0), call.sizes(1, "image_shape"),
                            window_with_taps(call, call.numbers(2, "block_shape")));
}

Values causal_conv(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  if (x.rank() != 3 || !weights.size(0).known() || !weights.size(-1).known()) {
    fail("weights {} do not fit the input {}", to_string(weights.shape()), to_string(x.shape()));
  }
  const lower::WindowAxis axis = {.taps = weights.size(-1).value(),
                                  .dilation = call.integer("dilation", 1)};
  const Size history = axis.reach() - 1;
  const Value past = call.optional_input(3);
  const Value all =
      past ? concat({past, x}, 2) : pad(x, {0, 0, history}, {0, 0, 0}, scalar_like(x, 0));
  const Value y =
      lower::convolution(all, weights, call.optional_input(2), {axis}, weights.size(0).value());
  const bool plain = call.choice("activation", {"none", "silu", "swish"}) == 0;
  return {plain ? y : unary(UnaryFunction::Silu, y), slice(all, 2, x.size(2), history)};
}

Axes spatial_axes(Value x) { return lower::axes_between(2, x.rank()); }

template <Reduction kReduction>
Value global_pool(const Call& call) {
  const Value x = call.input(0);
  return reduce(kReduction, x, spatial_axes(x), true);
}

Value sum_everywhere(const Call& /*call*/, Value x) {
  return reduce(Reduction::Sum, x, spatial_axes(x), true);
}

Value sum_windows(const Call& call, Value x) {
  return lower::sum_pool(x, read_window(call, x), call.flag("ceil_mode"));
}

template <Value (*kSum)(const Call&, Value)>
Value lp_pool(const Call& call) {
  const Value x = call.input(0);
  const auto order = static_cast<double>(call.integer("p", 2));
  const Value sum = kSum(call, lower::power(lower::abs(x), scalar_like(x, order)));
  return lower::power(sum, scalar_like(x, 1 / order));
}

}  // namespace

Operators window_operators() {
  return {
      {"AveragePool", average_pool},
      {"CausalConvWithState", causal_conv},
      {"Col2Im", col2im},
      {"Conv", conv},
      {"GlobalAveragePool", global_pool<Reduction::Mean>},
      {"GlobalLpPool", lp_pool<sum_everywhere>, 2},
      {"GlobalMaxPool", global_pool<Reduction::Max>},
      {"LpPool", lp_pool<sum_windows>, 2},
      {"MaxPool", max_pool, Inert{"storage_order"}},
  };
}

}  // namespace rt::converter::onnx
