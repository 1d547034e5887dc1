#include "converter/lower/window.h"

#include "converter/error.h"
#include "converter/ir/signs.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

void check_axis(const WindowAxis& axis) {
  for (const int64_t number : {axis.taps, axis.stride, axis.dilation}) {
    if (number < 1 || number > INT32_MAX) {
      fail("the size, stride and dilation of a window must be from 1 to {}, not {}", INT32_MAX,
           number);
    }
  }
}

Node window_node(Op op, Value image, const WindowAxis& y, const WindowAxis& x) {
  const auto both = [&](int64_t WindowAxis::*field) {
    return std::vector{static_cast<int>(y.*field), static_cast<int>(x.*field)};
  };
  return {.op = op,
          .inputs = {image},
          .attributes = {.window = both(&WindowAxis::taps),
                         .strides = both(&WindowAxis::stride),
                         .dilations = both(&WindowAxis::dilation)},
          .sizes = {y.before, x.before, y.after, x.after}};
}

// From here on, x is channels-last, and so are weights: [N, taps..., C / groups].

Value convolve_image(Value x, Value weights, Value bias, const WindowAxis& rows,
                     const WindowAxis& columns, int64_t groups) {
  const Size filters = weights.size(0);
  const Size depth = weights.shape().elements(1, weights.rank());
  const bool depthwise = groups > 1 && weights.size(-1) == 1;
  if (depthwise) {
    // Each filter gets its own copy of its channel.
    const Sizes repeated = {x.size(0), x.size(1), x.size(2), groups, filters / groups};
    x = reshape(expand(unsqueeze(x, -1), repeated), {x.size(0), x.size(1), x.size(2), filters});
  }
  Node node = window_node(depthwise ? Op::DepthwiseConv : Op::Conv, x, rows, columns);
  node.inputs.push_back(
      reshape(weights, depthwise ? Sizes{filters, depth} : Sizes{groups, filters / groups, depth}));
  return add_optional(x.graph().add(node), bias);
}

/// Gathers the window of every output, and multiplies. It serves weights that are computed at run
/// time, and more than two spatial axes.
Value convolve_im2col(Value x, Value weights, Value bias, const Window& window, int64_t groups) {
  Graph& graph = x.graph();
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  for (size_t i = 0; i < window.size(); ++i) {
    before[i + 1] = window[i].before;
    after[i + 1] = window[i].after;
  }
  x = pad(x, before, after, scalar_like(x, 0));

  Sizes result = {x.size(0)};
  Value starts = size_vector(graph, {0});
  Value taps = starts;
  for (int i = 0; i < std::ssize(window); ++i) {
    const Size size = x.size(i + 1);
    const auto extend = [&](Value offsets, Size count, int64_t step) {
      return flatten(unsqueeze(offsets, 1) * size_scalar(graph, size) +
                     iota(graph, count) * size_scalar(graph, step));
    };
    if (!may_be_at_most(window[i].reach(), size)) {
      fail("a window of {} does not fit a padded size of {}", to_string(window[i].reach()),
           to_string(size));
    }
    result.push_back((size - window[i].reach()) / window[i].stride + 1);
    starts = extend(starts, result.back(), window[i].stride);
    taps = extend(taps, window[i].taps, window[i].dilation);
  }
  const Size rows = result.elements();
  const Size depth = weights.shape().elements(1, weights.rank());
  result.push_back(weights.size(0));

  const Value pixels = reshape(x, {x.size(0), x.shape().elements(1, x.rank() - 1), x.size(-1)});
  const Value patches = reshape(gather(pixels, unsqueeze(starts, 1) + taps, 1),
                                {rows, taps.size(0), groups, weights.size(-1)});
  const Value sums =
      matmul(reshape(move_axis(patches, 2, 0), {groups, rows, depth}),
             move_axis(reshape(weights, {groups, weights.size(0) / groups, depth}), 1, 2));
  return add_optional(reshape(move_axis(sums, 0, 1), result), bias);
}

Value pool_image(Value x, const WindowAxis& rows, const WindowAxis& columns,
                 const Pooling& pooling) {
  Node node = window_node(Op::Pool, x, rows, columns);
  node.attributes.reduction = pooling.reduction;
  node.attributes.ceil_mode = pooling.ceil_mode;
  node.attributes.count_padding = pooling.count_padding;
  return x.graph().add(node);
}

/// A maximum or mean over a box can be taken one axis at a time.
Value pool_each_axis(Value x, const Window& window, const Pooling& pooling) {
  for (int axis = 1; axis <= std::ssize(window); ++axis) {
    Sizes shape = x.shape();
    const Sizes lines = {shape.elements(0, axis), 1, shape[axis],
                         shape.elements(axis + 1, x.rank())};
    const Value y = pool_image(reshape(x, lines), {}, window[axis - 1], pooling);
    shape[axis] = y.size(2);
    x = reshape(y, shape);
  }
  return x;
}

}  // namespace

void check_window(Value x, const Window& window) {
  if (window.empty() || x.rank() != std::ssize(window) + 2) {
    fail("a window of {} axes does not fit {}", window.size(), to_string(x.shape()));
  }
  for (const WindowAxis& axis : window) check_axis(axis);
}

void pad_to_same(WindowAxis& axis, Size input, bool odd_before) {
  check_axis(axis);
  const Size total =
      max((ceil_div(input, axis.stride) - 1) * axis.stride + axis.reach() - input, 0);
  axis.before = (total + (odd_before ? 1 : 0)) / 2;
  axis.after = total - axis.before;
}

Value convolution(Value x, Value weights, Value bias, const Window& window, int64_t groups) {
  check_window(x, window);
  bool fits = weights.rank() == x.rank() && groups >= 1 &&
              may_equal(weights.size(1) * groups, x.size(1)) &&
              may_equal(weights.size(0) % groups, 0);
  for (int i = 2; fits && i < x.rank(); ++i) fits = weights.size(i) == window[i - 2].taps;
  if (!fits) {
    fail("weights {} in {} groups do not fit the window and the input {}",
         to_string(weights.shape()), groups, to_string(x.shape()));
  }
  if (bias) bias = reshape(bias, {weights.size(0)});
  x = move_axis(x, 1, -1);
  weights = move_axis(weights, 1, -1);

  const bool packable = weights.constant() != nullptr && weights.constant()->elements() > 0 &&
                        x.constant() == nullptr && x.dtype() == DType::Float32;
  Value y;
  if (!packable || window.size() > 2) {
    y = convolve_im2col(x, weights, bias, window, groups);
  } else if (window.size() == 2) {
    y = convolve_image(x, weights, bias, window[0], window[1], groups);
  } else {
    y = squeeze(convolve_image(unsqueeze(x, 1), weights, bias, {}, window[0], groups), 1);
  }
  return move_axis(y, -1, 1);
}

Value pool(Value x, const Window& window, const Pooling& pooling) {
  check_window(x, window);
  if (x.dtype() == DType::Int8) return to_signed(pool(to_unsigned(x), window, pooling));
  x = move_axis(x, 1, -1);
  const Value y = window.size() == 2 ? pool_image(x, window[0], window[1], pooling)
                                     : pool_each_axis(x, window, pooling);
  return move_axis(y, -1, 1);
}

Window with_overhang(Value x, Window window) {
  const Value sized = pool(x, window, {.ceil_mode = true});
  for (int axis = 2; axis < x.rank(); ++axis) {
    WindowAxis& each = window[axis - 2];
    const Size covered = (sized.size(axis) - 1) * each.stride + each.reach();
    each.after = max(each.after, covered - each.before - x.size(axis));
  }
  return window;
}

Value sum_pool(Value x, const Window& window, bool ceil_mode) {
  double taps = 1;
  for (const WindowAxis& axis : window) taps *= static_cast<double>(axis.taps);
  // With the overhang as padding, every mean has the same divisor.
  return pool(x, ceil_mode ? with_overhang(x, window) : window,
              {.reduction = Reduction::Mean, .count_padding = true}) *
         taps;
}

}  // namespace rt::converter::lower
