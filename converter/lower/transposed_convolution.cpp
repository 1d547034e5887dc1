// Outputs that are a stride apart use the same taps. So each such phase is an ordinary convolution
// of the input, and one convolution computes all phases as channels, which are then interleaved.
#include "converter/lower/transposed_convolution.h"

#include "converter/error.h"

namespace rt::converter::lower {
namespace {

/// The window that computes every phase of an axis, without its padding.
WindowAxis phase_window(const WindowAxis& axis) {
  if (axis.stride == 1) return {.taps = axis.taps, .dilation = axis.dilation};
  return {.taps = ceil_div(axis.reach(), axis.stride).value()};
}

/// [stride, taps of the phase window]: the source's tap, or `axis.taps` where there is none.
Value source_taps(Graph& graph, const WindowAxis& axis) {
  const WindowAxis phases = phase_window(axis);
  Constant table(DType::Int64, {axis.stride, phases.taps});
  for (int64_t phase = 0; phase < axis.stride; ++phase) {
    for (int64_t tap = 0; tap < phases.taps; ++tap) {
      const int64_t offset = (phases.taps - 1 - tap) * phases.dilation * axis.stride + phase;
      const bool exists = offset % axis.dilation == 0 && offset / axis.dilation < axis.taps;
      table.as<int64_t>()[phase * phases.taps + tap] = exists ? offset / axis.dilation : axis.taps;
    }
  }
  return graph.constant(std::move(table));
}

/// Gives the weights of the convolution, whose filters run (group, phase of each axis, filter).
/// They are only moved, so that quantized weights keep their integers.
Value phase_weights(Value weights, const Window& window, int64_t groups) {
  const Size channels = weights.size(0) / groups;
  const Size filters = weights.size(1);
  Sizes shape = {0, channels};
  Size phases = 1;
  Size taps = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    const Size later = weights.shape().elements(i + 3);
    const Size rows = channels * groups * filters * phases;
    Value lines = reshape(weights, {rows, taps, window[i].taps, later});
    lines = pad(lines, {0, 0, 0, 0}, {0, 0, 1, 0}, scalar_like(lines, 0));
    lines = move_axis(gather(lines, source_taps(weights.graph(), window[i]), 2), 2, 1);
    phases = phases * window[i].stride;
    taps = taps * lines.size(3);
    shape.push_back(lines.size(3));
    Sizes next = weights.shape();
    next[1] = filters * phases;
    next[i + 2] = shape.back();
    weights = reshape(lines, next);
  }
  shape[0] = phases * filters * groups;
  return reshape(
      transpose(reshape(weights, {groups, channels, filters, phases, taps}), {0, 3, 2, 1, 4}),
      shape);
}

/// From [B, positions..., group·phases·filter] to [B, positions·stride..., group·filter].
Value interleave(Value y, const Window& window, int64_t groups, Size filters) {
  const Size phases = y.size(-1) / (filters * groups);
  Sizes shape = y.shape();
  y = reshape(y, {shape.elements(0, shape.rank() - 1), groups, phases, filters});
  y = transpose(y, {0, 2, 1, 3});
  for (size_t axis = 1; axis <= window.size(); ++axis) {
    const int64_t stride = window[axis - 1].stride;
    shape.back() = shape.back() / stride;
    const Sizes blocks = {shape.elements(0, axis + 1), shape.elements(axis + 1, shape.rank() - 1),
                          stride, shape.back()};
    y = transpose(reshape(y, blocks), {0, 2, 1, 3});
    shape[axis] = shape[axis] * stride;
  }
  return reshape(y, shape);
}

}  // namespace

Value transposed_convolution(Value x, Value weights, Value bias, const Window& window,
                             int64_t groups) {
  check_window(x, window);
  bool fits = weights.rank() == x.rank() && groups >= 1 && weights.size(1) != 0 &&
              may_equal(weights.size(0), x.size(1)) && may_equal(weights.size(0) % groups, 0);
  for (int i = 2; fits && i < x.rank(); ++i) fits = weights.size(i) == window[i - 2].taps;
  if (!fits) {
    fail("weights {} in {} groups do not fit the window and the input {}",
         to_string(weights.shape()), groups, to_string(x.shape()));
  }

  // The convolution is padded just enough to cover the result, and the excess is cut off after.
  Window inner;
  std::vector<Size> starts;
  std::vector<Size> counts;
  Size phases = 1;
  for (int i = 0; i < std::ssize(window); ++i) {
    const WindowAxis& axis = window[i];
    const Size end = (x.size(i + 2) - 1) * axis.stride + axis.reach() - axis.after;
    if (!may_be_at_most(axis.before + 1, end)) fail("the padding leaves nothing of axis {}", i + 2);
    WindowAxis& each = inner.emplace_back(phase_window(axis));
    each.before = max(each.reach() - 1 - axis.before / axis.stride, 0);
    each.after = max(ceil_div(end, axis.stride) - x.size(i + 2), 0);
    starts.push_back(axis.before - (each.reach() - 1 - each.before) * axis.stride);
    counts.push_back(end - axis.before);
    phases = phases * axis.stride;
  }

  const Size filters = weights.size(1);
  if (bias) bias = expand(reshape(bias, {groups, 1, filters}), {groups, phases, filters});
  Value y = convolution(x, phase_weights(weights, window, groups), bias, inner, groups);
  y = interleave(move_axis(y, 1, -1), window, groups, filters);
  Node crop = {.op = Op::Slice, .inputs = {y}, .sizes = {0, y.size(0)}};
  for (size_t i = 0; i < window.size(); ++i) {
    crop.sizes.insert(crop.sizes.end(), {starts[i], counts[i]});
  }
  crop.sizes.insert(crop.sizes.end(), {0, y.size(-1)});
  crop.attributes.strides.assign(y.rank(), 1);
  return move_axis(y.graph().add(crop), -1, 1);
}

}  // namespace rt::converter::lower
