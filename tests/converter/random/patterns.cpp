// A pattern takes a finite float of rank 1 or more, and gives another of about that magnitude. It
// gives an absent value if the shape does not suit it.
#include "tests/converter/random/patterns.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "converter/lower/quantization.h"
#include "converter/lower/resampling.h"
#include "converter/lower/window.h"

namespace rt::test {
namespace {

using namespace converter;
using Binary = BinaryFunction;
using Unary = UnaryFunction;

constexpr int64_t kMaxElements = 30000;

int64_t elements_of(Value x) { return at_largest(x.shape().elements()); }
bool is_fixed(Size size) { return size.known() && size != 0; }
bool never_empty(Size size) { return range_of(size).min > 0; }

Value either_way(Draft& d, Binary function, Value a, Value b) {
  return d.leak(d.chance(50) ? binary(function, a, b) : binary(function, b, a));
}
Value plus(Draft& d, Value a, Value b) { return either_way(d, Binary::Add, a, b); }
Value times(Draft& d, Value a, Value b) { return either_way(d, Binary::Mul, a, b); }
Value plus(Draft& d, Value x, double number) { return plus(d, x, scalar_like(x, number)); }
Value times(Draft& d, Value x, double number) {
  if (d.miss()) number *= 1.01;
  return d.chance(30) ? d.leak(x / (1 / number)) : times(d, x, scalar_like(x, number));
}
Value apply(Draft& d, Unary function, Value x) { return d.leak(unary(function, x)); }
/// The axis, or for a near miss any.
int about(Draft& d, Value x, int axis) { return d.miss() ? d.axis_of(x) : axis; }
/// The same value, or for a near miss one that is a little smaller.
Value about(Draft& d, Value x) { return d.miss() ? x - 0.125 : x; }

// Element-wise

Value activation(Draft& d, Value x) {
  const auto gate = [&](Value share) { return times(d, about(d, x), share); };
  const auto half_gate = [&](Value odd) {
    const Value share = plus(d, odd, 1);
    return d.chance(50) ? times(d, gate(share), 0.5) : gate(times(d, share, 0.5));
  };
  switch (d.random.integer(0, 9)) {
    case 0: return half_gate(apply(d, Unary::Erf, times(d, x, 1 / std::numbers::sqrt2)));
    case 1: {
      const Value cubic = plus(d, x, times(d, x * x * x, 0.044715));
      return half_gate(apply(d, Unary::Tanh, times(d, cubic, std::sqrt(2 / std::numbers::pi))));
    }
    case 2: return gate(apply(d, Unary::Sigmoid, x));
    case 3: return times(d, gate(clamp(plus(d, x, 3), 0, d.miss() ? 5 : 6)), 1.0 / 6);
    case 4: return unary(d.one_of({Unary::Tanh, Unary::Gelu, Unary::Abs, Unary::HardSwish}), x);
    case 5: {
      const Value floored = d.leak(clamp(x, d.random.real(-1, 0.5F), INFINITY));
      return clamp(floored, -INFINITY, d.random.real(0, 2));
    }
    case 6: return binary(Binary::Prelu, x, d.along(x, d.axis_of(x)));
    default: return clamp(x, 0, d.one_of({6.0F, INFINITY}));
  }
}

Value with_constant(Draft& d, Value x, int axis) {
  const Binary function = d.one_of({Binary::Add, Binary::Sub, Binary::Mul, Binary::Div});
  Value operand = d.along(x, d.chance(25) ? -1 : axis, 0.5F, 1.5F);
  if (d.chance(30)) operand = operand * -1;
  return function == Binary::Div ? x / operand : either_way(d, function, x, operand);
}

Value arithmetic(Draft& d, Value x) {
  if (d.chance(30)) return with_constant(d, x, d.axis_of(x));
  const Value other = d.chance(10) ? x : d.partner(x);
  if (d.chance(10)) return select(d.leak(binary(Binary::Less, x, other)), x * 0.5, other);
  const Value y = either_way(
      d, d.one_of({Binary::Add, Binary::Add, Binary::Sub, Binary::Mul, Binary::Max}), x, other);
  return d.chance(30) ? activation(d, y) : y;
}

// Moving data

Value shuffle_axes(Draft& d, Value x) {
  Axes axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  for (int i = 1; i < x.rank(); ++i) std::swap(axes[i], axes[d.random.integer(0, i)]);
  return transpose(x, axes);
}

/// Merges two axes, or splits one.
Value regroup(Draft& d, Value x) {
  std::vector<Size> shape(x.shape().begin(), x.shape().end());
  const int axis = d.axis_of(x);
  if (axis > 0 && (x.rank() > 4 || d.chance(50))) {
    shape[axis - 1] = shape[axis - 1] * shape[axis];
    shape.erase(shape.begin() + axis);
  } else if (x.rank() <= 4) {
    const int64_t part = is_fixed(shape[axis]) ? std::gcd(shape[axis].value(), d.count(6)) : 1;
    shape[axis] = shape[axis] / part;
    shape.insert(shape.begin() + axis + d.random.integer(0, 1), part);
  }
  return reshape(x, shape_from(shape));
}

/// Adds to the axes from `first` on.
Value padded(Draft& d, Value x, int first, double fill) {
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  for (int axis = first; axis < x.rank(); ++axis) {
    before[axis] = d.one_of({0, 0, 1, 2});
    after[axis] = d.one_of({0, 0, 1});
  }
  return d.leak(pad(x, before, after, scalar_like(x, fill)));
}

Value move(Draft& d, Value x) {
  const int axis = d.axis_of(x);
  const Size size = x.size(axis);
  const bool may_grow = elements_of(x) < kMaxElements / 8;
  switch (d.random.integer(0, may_grow ? 8 : 5)) {
    case 0:
    case 1: return shuffle_axes(d, x);
    case 2:
    case 3: return regroup(d, d.chance(50) ? d.leak(shuffle_axes(d, x)) : x);
    case 4:
      if (never_empty(size) && d.chance(30)) return slice(x, axis, size - 1, size, -1);
      return d.chance(50) ? slice(x, axis, 0, (size + 1) / 2, 2)
                          : slice(x, axis, size / 3, size - size / 3);
    case 5: {
      if (!never_empty(size)) return {};
      const int least = static_cast<int>(range_of(size).min);
      const Constant indices({3}, d.random.integers<int32_t>(3, -least, least - 1));
      return gather(x, d.graph->constant(indices), axis);
    }
    case 6: return padded(d, x, axis, d.one_of({0.0, 0.0, 0.25, -0.3}));
    case 7: {
      Sizes shape = unsqueeze(x, axis).shape();
      shape[axis] = 2;
      return x.rank() > 4 ? Value() : expand(unsqueeze(x, axis), shape);
    }
    default: return concat({x, d.rounded(slice(x, axis, 0, size / 2))}, axis);
  }
}

Value join(Draft& d, Value x) {
  if (elements_of(x) > kMaxElements / 3) return {};
  std::vector<Value> parts = {x, expand(d.partner(x), x.shape())};
  if (d.chance(30)) parts.push_back(d.rounded(activation(d, x)));
  if (d.chance(50)) std::ranges::reverse(parts);
  return concat(parts, d.axis_of(x));
}

// Products

struct Weights {
  Value matrix, bias;
};

/// With the output channels first. In a quantized graph they come from integers.
Weights weights_for(Draft& d, Value x, const Shape& shape) {
  Graph& graph = *d.graph;
  const int64_t channels = shape[0];
  const float limit = 1.7F / std::sqrt(static_cast<float>(shape.elements(1)));
  const bool biased = d.chance(60);
  if (!d.arrives_quantized || d.miss()) {
    return {d.floats(shape, -limit, limit), biased ? d.floats({channels}) : Value()};
  }
  const int most = d.one_of({7, 63, 127});
  const Constant bytes(shape, d.random.integers<int8_t>(shape.elements(), -most - 1, most));
  const int axis = d.miss() ? 1 : 0;
  const int64_t count = d.chance(70) ? shape[axis] : 1;
  const float step = limit / static_cast<float>(most);
  const Value scales = d.floats({count}, step / 2, step);
  const Constant zeros({count}, d.random.integers<int8_t>(count, -most / 4, most / 4));
  const Value matrix = lower::dequantize_linear(
      graph.constant(bytes), scales, d.chance(30) ? graph.constant(zeros) : Value(), axis);

  const Node* source = x.from(Op::Dequantize);
  if (!biased || source == nullptr || axis != 0) {
    return {matrix, biased ? d.floats({channels}) : Value()};
  }
  const Constant whole({channels}, d.random.integers<int32_t>(channels, -9 * most, 9 * most));
  const Value unit = scales * source->attributes.quantization[0].scale();
  return {matrix, lower::dequantize_linear(graph.constant(whole), unit, {}, 0)};
}

/// The input of a product. `axis` is the first that shares a scale measured at run time.
Value product_input(Draft& d, Value x, int axis) {
  if (!d.arrives_quantized || d.chance(75)) return d.rounded(x);
  return d.leak(lower::round_dynamically(x, about(d, x, d.chance(50) ? axis : 0)));
}

/// What can follow a product, mostly in the order in which it can be fused.
Value output_stage(Draft& d, Value y, int channel_axis) {
  d.leak(y);
  if (d.miss()) y = d.leak(activation(d, y));
  while (d.chance(35)) y = with_constant(d, y, about(d, y, channel_axis));
  if (d.chance(35)) y = either_way(d, d.miss() ? Binary::Sub : Binary::Add, y, d.partner(y));
  if (const Value moved = d.chance(15) ? move(d, y) : Value()) y = d.leak(moved);
  if (d.miss()) y = with_constant(d, y, y.rank() - 1);
  return d.chance(60) ? activation(d, y) : y;
}

Value project(Draft& d, Value x, int64_t channels) {
  const Weights weights = weights_for(d, x, {channels, x.size(-1).value()});
  return linear(x, weights.matrix, weights.bias);
}

Value dense(Draft& d, Value x) {
  if (!is_fixed(x.size(-1)) || x.size(-1).value() > 300) return {};
  const int64_t rows = std::max<int64_t>(elements_of(x) / x.size(-1).value(), 1);
  const int64_t most = std::min<int64_t>(kMaxElements / rows, 40);
  const int64_t channels = d.chance(40) ? x.size(-1).value() : d.count(most);
  const Value y = project(d, product_input(d, x, x.rank() - 1), channels);
  return output_stage(d, y, y.rank() - 1);
}

/// As ONNX spells it: DynamicQuantizeLinear, MatMulInteger, and a multiplication by both scales.
Value dense_on_integers(Draft& d, Value x) {
  if (!d.arrives_quantized || !is_fixed(x.size(-1)) || x.size(-1).value() > 64) return {};
  const Shape shape = {x.size(-1).value(), d.count(x.size(-1).value())};
  const Constant bytes(shape, d.random.integers<int8_t>(shape.elements(), -128, 127));
  const std::vector<Value> measured = lower::quantize_dynamically(x);
  const Value sums = d.leak(lower::integer_product(
      {measured[0], measured[2]}, {d.graph->constant(bytes)}, shape[0], true, matmul));
  const Value scales = d.floats({d.chance(50) ? shape[1] : 1}, 0.001F, 0.003F);
  const Value y = times(d, cast(sums, DType::Float32), times(d, measured[1], scales));
  return output_stage(d, y, y.rank() - 1);
}

/// A window that fits x [B, C, ...] at every size. Only that of a convolution may miss x
/// altogether.
lower::Window window_over(Draft& d, Value x, bool convolves) {
  const bool usual = d.chance(40);
  lower::Window window;
  for (int i = 2; i < x.rank(); ++i) {
    lower::WindowAxis axis = {.taps = 3, .before = 1, .after = 1};
    if (!usual) {
      axis = {d.one_of({1, 1, 2, 3, 5}), d.one_of({1, 1, 2, 3}), convolves && d.chance(20) ? 2 : 1};
      axis.before = d.random.integer(0, static_cast<int>(axis.taps) - (convolves ? 0 : 1));
      axis.after = d.random.integer(0, static_cast<int>(axis.taps) / 2);
    }
    axis.after = max(axis.after, axis.reach() - axis.before - range_of(x.size(i)).min);
    window.push_back(axis);
  }
  return window;
}

bool is_image(Value x) { return x.rank() == 3 || x.rank() == 4; }

Value convolution(Draft& d, Value x) {
  if (!is_image(x) || !is_fixed(x.size(1)) || x.size(1).value() > 64) return {};
  x = product_input(d, x, 1);
  if (d.chance(30)) {
    const int first = d.one_of({0, 1, 2, 2, 2, 2});
    x = padded(d, x, first, d.one_of({0.0, 0.0, 0.5}));
  }
  const int64_t inputs = x.size(1).value();
  const int64_t groups = d.one_of<int64_t>({1, 1, 1, inputs, inputs, std::gcd(inputs, 6)});
  const int64_t most = std::min<int64_t>(kMaxElements * inputs / (elements_of(x) + 1), 36);
  const lower::Window window = window_over(d, x, true);
  Shape shape = {d.chance(50) ? inputs : groups * d.count(most / groups), inputs / groups};
  for (const lower::WindowAxis& axis : window) shape.push_back(axis.taps);
  const Weights weights = weights_for(d, x, shape);
  return output_stage(d, lower::convolution(x, weights.matrix, weights.bias, window, groups), 1);
}

/// Halves the last axis by a matrix whose rows are means of neighbours.
Value resize(Draft& d, Value x) {
  if (!is_fixed(x.size(-1)) || x.size(-1).value() < 4 || x.size(-1).value() > 64) return {};
  const int64_t inputs = x.size(-1).value();
  std::vector<float> matrix(inputs / 2 * inputs);
  for (int64_t n = 0; n < inputs / 2; ++n) {
    const float share = d.one_of({0.0F, 0.25F, 0.5F, 1.0F});
    matrix[n * inputs + 2 * n] = share;
    matrix[n * inputs + 2 * n + 1] = 1 - share;
  }
  if (d.miss()) matrix[inputs - 1] = 0.5F;
  return linear(x, d.graph->constant(Constant({inputs / 2, inputs}, matrix)), {});
}

/// Enlarges an image, and often projects it or picks a channel of each pixel. Fixed point does not
/// tip ties as float does, so a graph that arrives quantized has no such pattern.
Value upsample(Draft& d, Value x) {
  if (const Value y = x.rank() == 4 && d.chance(50) ? convolution(d, x) : Value()) x = y;
  if (x.rank() != 4 || d.arrives_quantized || !never_empty(x.shape().elements(1)) ||
      elements_of(x) > kMaxElements / 6) {
    return {};
  }
  const auto how = d.chance(80) ? lower::Interpolation::Linear : lower::Interpolation::Nearest;
  const Value y = d.leak(lower::resize(x, {{2, x.size(2) * 2}, {3, x.size(3) * 3}},
                                       {how, lower::Coordinates::HalfPixel}));
  if (d.chance(20)) d.results.push_back(reduce(Reduction::ArgMax, y, {1}, false));
  if (!is_fixed(x.size(1)) || x.size(1).value() > 64 || d.chance(30)) return y;
  if (d.chance(50)) return convolution(d, y);
  const int64_t channels = x.size(1).value();
  const Weights weights = weights_for(d, y, {d.count(channels), channels, 1, 1});
  return output_stage(d, lower::convolution(y, weights.matrix, weights.bias, lower::Window(2), 1),
                      1);
}

/// Splits x and joins it again with a function of one half, and may take that apart once more.
Value split_and_join(Draft& d, Value x) {
  const int axis = d.axis_of(x);
  const Size half = x.size(axis) / 2;
  const Value first = d.leak(slice(x, axis, 0, half));
  const Value second = d.leak(slice(x, axis, half, x.size(axis) - half));
  const Value third = activation(d, second);
  const Value y = d.leak(d.miss() ? concat({second, first, third}, axis)
                                  : concat({first, second, third}, axis));
  return d.chance(50) ? y : slice(y, axis, x.size(axis), second.size(axis));
}

// Along axes

Value pool(Draft& d, Value x) {
  if (!is_image(x) || !never_empty(x.shape().elements(2))) return {};
  const lower::Window window = window_over(d, x, false);
  if (d.chance(15)) {
    int64_t taps = 1;
    for (const lower::WindowAxis& axis : window) taps *= axis.taps;
    return times(d, d.leak(lower::sum_pool(x, window, false)), 1.0 / static_cast<double>(taps));
  }
  return lower::pool(x, window,
                     {d.one_of({Reduction::Max, Reduction::Mean}), d.chance(30), d.chance(50)});
}

Value mean_of(Draft& d, Value x, int axis) {
  if (!is_fixed(x.size(axis)) || d.chance(60)) {
    return d.leak(reduce(Reduction::Mean, x, {axis}, true));
  }
  const Value sum = d.leak(reduce(Reduction::Sum, x, {axis}, true));
  return times(d, sum, 1.0 / static_cast<double>(x.size(axis).value()));
}

Value reduction(Draft& d, Value x) {
  const Axes axes = {d.axis_of(x), d.axis_of(x)};
  if (!never_empty(x.size(axes[0]) * x.size(axes[1]))) {
    return unary(Unary::Tanh, reduce(Reduction::Sum, x, axes, true));
  }
  if (d.chance(25)) return mean_of(d, x, axes[0]);
  if (d.chance(15)) d.results.push_back(reduce(Reduction::ArgMax, x, axes, true));
  const Reduction kind = d.one_of({Reduction::Mean, Reduction::Max, Reduction::Min});
  return reduce(kind, x, axes, x.rank() < 3 || d.chance(50));
}

Value normalization(Draft& d, Value x) {
  if (!never_empty(x.shape().elements(1)) || !never_empty(x.size(-1))) return {};
  const int axis = x.rank() > 2 && d.chance(25) ? 1 : x.rank() - 1;
  const auto mean = [&](Value v) { return mean_of(d, v, x.rank() > 1 && d.miss() ? 1 : axis); };
  const float epsilon = d.one_of({1e-5F, 1e-3F, 0.1F});
  const bool centered = d.chance(70);
  Value y;
  if (d.chance(15)) {
    y = layer_norm(x, axis, {}, {}, epsilon, centered);
  } else {
    const Value average = centered ? mean(about(d, x)) : Value();
    const Value top = centered ? d.leak(x - average) : x;
    const Value spread = about(d, top);
    const Value variance = centered && d.chance(25)
                               ? clamp(mean(x * x) - average * average, 0, INFINITY)
                               : mean(d.leak(spread * spread));
    const Value guarded = plus(d, variance, epsilon);
    const Value inverse = d.chance(50) ? binary(Binary::Pow, guarded, scalar_like(x, -0.5))
                                       : 1 / apply(d, Unary::Sqrt, guarded);
    switch (d.random.integer(0, 2)) {
      case 0: y = d.leak(top / apply(d, Unary::Sqrt, guarded)); break;
      case 1: y = times(d, top, inverse); break;
      default: y = times(d, top, times(d, inverse, d.along(x, about(d, x, axis))));
    }
  }
  if (d.miss()) y = plus(d, y, d.along(x, axis));
  if (d.chance(70)) y = times(d, y, d.along(x, about(d, x, axis), 0.2F, 2));
  if (d.chance(70)) y = plus(d, y, d.along(x, about(d, x, axis), -2, 2));
  const Value next = d.chance(40) ? dense(d, y) : Value();
  return next ? next : y;
}

Value spelled_softmax(Draft& d, Value x, int axis, bool logarithm) {
  if (d.chance(40)) return d.leak(softmax(x, axis, logarithm));
  const Value shifted = d.leak(x - reduce(Reduction::Max, about(d, x), {axis}, true));
  const Value powers = apply(d, Unary::Exp, shifted);
  const Value terms = d.miss() ? powers + 0.125 : powers;
  const Value total = d.leak(reduce(Reduction::Sum, terms, {axis}, true));
  return d.leak(logarithm ? shifted - apply(d, Unary::Log, total) : powers / total);
}

Value softmax_layer(Draft& d, Value x) {
  const int axis = d.chance(60) ? x.rank() - 1 : d.axis_of(x);
  return spelled_softmax(d, x, axis, d.chance(30));
}

/// Hides the keys after each query. With `blind`, the first query sees none at all.
Value masked(Draft& d, Value scores, bool blind) {
  Graph& graph = *d.graph;
  const Value queries = unsqueeze(iota(graph, scores.size(-2)), 1);
  const Value seen =
      binary(blind ? Binary::Less : Binary::LessEqual, iota(graph, scores.size(-1)), queries);
  const Value fill =
      scalar(graph, blind ? -INFINITY : d.one_of<double>({-INFINITY, -1e35, -1e4, -3}));
  return d.chance(50) ? d.leak(select(seen, scores, fill))
                      : plus(d, scores, select(seen, scalar(graph, 0), fill));
}

Value attention(Draft& d, Value x) {
  if (x.rank() < 2 || !is_fixed(x.size(-1)) || x.size(-1).value() > 64) return {};
  const Size batch = x.size(0);
  const Size tokens = x.shape().elements(1, x.rank() - 1);
  if (at_largest(batch * tokens * tokens) > kMaxElements / 8) return {};
  x = reshape(x, {batch, tokens, x.size(-1)});
  const int64_t groups = d.one_of({1, 2, 3});
  const int64_t repeats = d.one_of({1, 1, 2});
  const int64_t heads = groups * repeats;
  const int64_t size = d.count(17);
  const auto split = [&](Value from, int64_t count) {
    const Value all = reshape(project(d, from, count * size), {batch, from.size(1), count, size});
    return d.leak(transpose(all, {0, 2, 1, 3}));
  };
  const Value source = d.chance(25) ? slice(x, 1, 0, (tokens + 1) / 2) : x;
  const Size keys = source.size(1);
  const auto shared = [&] {
    const Value each = split(source, groups);
    if (groups == 1 && d.chance(50)) return each;
    const Value all = d.miss() ? expand(unsqueeze(each, 1), {batch, repeats, groups, keys, size})
                               : expand(unsqueeze(each, 2), {batch, groups, repeats, keys, size});
    return reshape(all, {batch, heads, keys, size});
  };
  Value query = split(x, heads);
  const Value key = shared();
  const Value value = shared();

  if (d.chance(30)) query = times(d, query, d.one_of({0.5, -0.5}));
  Value scores = d.leak(matmul(query, move_axis(key, -1, -2)));
  if (d.chance(70)) scores = times(d, scores, 0.3);
  if (d.chance(20)) scores = plus(d, scores, d.along(scores, d.axis_of(scores)));
  const bool guarded = d.chance(20);
  if (guarded || d.chance(50)) scores = masked(d, scores, guarded);
  if (d.chance(15)) scores = times(d, scores, 0.7);
  Value weights = spelled_softmax(d, scores, -1, false);
  if (guarded) {
    const Value otherwise = scalar_like(x, d.miss() ? 0.5 : 0);
    weights = d.leak(select(binary(Binary::Equal, weights, weights), weights, otherwise));
  }
  const Value mixed = d.leak(matmul(weights, value));
  return reshape(transpose(mixed, {0, 2, 1, 3}), {batch, tokens, heads * size});
}

constexpr std::array kPatterns = {convolution,
                                  convolution,
                                  convolution,
                                  convolution,
                                  dense,
                                  dense,
                                  dense_on_integers,
                                  resize,
                                  upsample,
                                  split_and_join,
                                  activation,
                                  arithmetic,
                                  arithmetic,
                                  move,
                                  move,
                                  move,
                                  join,
                                  pool,
                                  pool,
                                  reduction,
                                  normalization,
                                  normalization,
                                  softmax_layer,
                                  attention,
                                  attention};

}  // namespace

void add_patterns(Draft& d) {
  Value x = d.input();
  for (int left = d.random.integer(1, 6); left > 0;) {
    if (d.chance(10)) {
      d.results.push_back(x);
      x = d.values[d.random.integer(0, std::ssize(d.values) - 1)];
    }
    const Value y = kPatterns[d.random.integer(0, kPatterns.size() - 1)](d, x);
    if (!y) continue;
    x = d.values.emplace_back(d.leak(d.rounded(y)));
    left = elements_of(x) > kMaxElements ? 0 : left - 1;
  }
  d.finish(x);
}

}  // namespace rt::test
