#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value conv(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  return lower::convolution(x, weights, call.optional_input(2), read_window(call, x, weights),
                            call.integer("group", 1));
}

template <Reduction kReduction>
Value pool(const Call& call) {
  const Value x = call.input(0);
  return lower::pool(x, read_window(call, x),
                     {.reduction = kReduction,
                      .ceil_mode = call.flag("ceil_mode"),
                      .count_padding = call.flag("count_include_pad")});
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
      {"AveragePool", pool<Reduction::Mean>},
      {"Conv", conv},
      {"GlobalAveragePool", global_pool<Reduction::Mean>},
      {"GlobalLpPool", lp_pool<sum_everywhere>, 2},
      {"GlobalMaxPool", global_pool<Reduction::Max>},
      {"LpPool", lp_pool<sum_windows>, 2},
      {"MaxPool", pool<Reduction::Max>},
  };
}

}  // namespace rt::converter::onnx
