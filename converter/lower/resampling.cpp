#include "converter/lower/resampling.h"

#include <algorithm>
#include <cmath>

#include "converter/error.h"
#include "converter/limits.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/ranges.h"
#include "converter/lower/shapes.h"
#include "converter/lower/window.h"

namespace rt::converter::lower {
namespace {

Value round_down(Value x) { return unary(UnaryFunction::Floor, x); }
Value round_up(Value x) { return unary(UnaryFunction::Ceil, x); }

Value resample(Value x, int axis, Value indices, Value weights) {
  return x.graph().add({.op = Op::Resample,
                        .inputs = {x, cast(indices, DType::Int32), weights},
                        .attributes = {.axis = axis}});
}

class AxisResizer {
 public:
  AxisResizer(Value x, const ResizedAxis& axis, const Resizing& how)
      : graph_(x.graph()),
        x_(x),
        axis_(axis),
        how_(how),
        from_(x.size(axis.axis)),
        scale_(axis.step ? 1 / axis.step : axis.scale) {
    if (!scale_) scale_ = real(graph_, axis.size) / real(graph_, from_);
  }

  Value result() const {
    const Value position = positions();
    const Value y = how_.interpolation == Interpolation::Nearest
                        ? gather(x_, cast(within(nearest(position)), DType::Int32), axis_.axis)
                        : interpolate(unsqueeze(position, 1));
    if (how_.coordinates != Coordinates::Region) return y;
    return select(along_axis(equal(within(position), position), axis_.axis, y.rank()), y,
                  scalar_like(y, how_.outside));
  }

 private:
  Value last() const { return real(graph_, from_ - 1); }
  Value within(Value position) const { return minimum(relu(position), last()); }

  Value unscaled(Value position) const {
    if (how_.divide) return position / scale_;
    return position * (axis_.step ? axis_.step : real(graph_, from_) / real(graph_, axis_.size));
  }

  /// Where each output lies in the input.
  Value positions() const {
    const Value i = real_iota(graph_, axis_.size);
    const Value gaps = real(graph_, max(axis_.size - 1, 1));
    const Value several = real(graph_, is_less(1, axis_.size));
    switch (how_.coordinates) {
      case Coordinates::HalfPixel: return unscaled(i + 0.5) - 0.5;
      case Coordinates::HalfPixelSymmetric: {
        const Value from = real(graph_, from_);
        const Value offset = from / 2 * (1 - real(graph_, axis_.size) / (scale_ * from));
        return offset + unscaled(i + 0.5) - 0.5;
      }
      case Coordinates::HalfPixelOrFirst: return (unscaled(i + 0.5) - 0.5) * several;
      case Coordinates::AlignCorners: return how_.divide ? i * last() / gaps : i * (last() / gaps);
      case Coordinates::Asymmetric: return unscaled(i);
      case Coordinates::Centers: return unscaled(i + 0.5);
      case Coordinates::Region: break;
    }
    // A lone output lies in the middle.
    const Value steps = i + (1 - several) / 2;
    return axis_.start * last() + steps * (axis_.end - axis_.start) * last() / gaps;
  }

  Value nearest(Value position) const {
    const Value below = round_down(position);
    // Adding a half to the position could round it up to a whole number.
    const Value past_middle = position - below - 0.5;
    const auto next_if = [&](Value condition) { return below + cast(condition, DType::Float32); };
    switch (axis_.rounding) {
      case Rounding::HalfDown:
        return next_if(less(scalar(graph_, how_.tie_tolerance), past_middle));
      case Rounding::HalfUp:
        return next_if(less_equal(scalar(graph_, -how_.tie_tolerance), past_middle));
      case Rounding::Down: return below;
      case Rounding::Up: break;
    }
    return round_up(position);
  }

  /// How many taps on each side of a position can have a weight.
  Size radius() const {
    const int64_t support = how_.interpolation == Interpolation::Cubic ? 2 : 1;
    if (!how_.antialias) return support;
    if (const std::optional<double> scale = uniform_value(scale_)) {
      if (std::isnan(*scale)) fail("a scale must be a number");
      return static_cast<int64_t>(
          std::ceil(static_cast<double>(support) / std::clamp(*scale, 1e-9, 1.0)));
    }
    // The size may have been rounded up by a half, and a step between the corners divides by one
    // less.
    const Size halves = axis_.size * 2 - (axis_.step ? 2 : 1);
    return std::max(range_of(ceil_div(from_ * 2 * support, max(halves, 1))).max, support);
  }

  Value filter(Value distance) const {
    if (how_.interpolation == Interpolation::Linear) return relu(1 - distance);
    // Each piece of the cubic is zero at its ends, so clamping switches it off.
    const double a = how_.cubic_coefficient;
    const Value inner = clamp(distance, 0, 1);
    const Value outer = clamp(distance, 1, 2);
    return (inner - 1) * ((inner * (a + 2) - 1) * inner - 1) +
           (outer - 1) * (outer - 2) * (outer - 2) * a;
  }

  /// `position` is a column.
  Value interpolate(Value position) const {
    const Size reach = radius();
    const Value taps =
        round_down(position) + (real_iota(graph_, reach * 2) - real(graph_, reach - 1));
    Value distance = abs(taps - position);
    if (how_.antialias) distance = distance * clamp(scale_, 0, 1);
    Value weights = filter(distance);
    if (how_.exclude_outside) weights = weights * cast(equal(within(taps), taps), DType::Float32);
    if (how_.antialias || how_.exclude_outside) {
      weights = weights / reduce(Reduction::Sum, weights, {1}, true);
    }
    return resample(x_, axis_.axis, within(taps), weights);
  }

  Graph& graph_;
  Value x_;
  const ResizedAxis& axis_;
  const Resizing& how_;
  Size from_;
  Value scale_;
};

bool changes_nothing(Value x, const ResizedAxis& axis, const Resizing& how) {
  if (axis.size != x.size(axis.axis)) return false;
  if (how.coordinates == Coordinates::Region) {
    return uniform_value(axis.start) == 0 && uniform_value(axis.end) == 1;
  }
  const Value factor = axis.step ? axis.step : axis.scale;
  return !factor || uniform_value(factor) == 1;
}

Value pool_axis_adaptively(Value x, int axis, Size to, Reduction reduction) {
  const Size from = x.size(axis);
  if (to == from) return x;
  if (to == 1) return reduce(reduction, x, {axis}, true);
  Graph& graph = x.graph();
  const auto number = [&](Size n) { return size_scalar(graph, n); };
  const Value i = unsqueeze(iota(graph, to), 1);
  const Value first = i * number(from) / number(to);
  const Value end = ((i + 1) * number(from) + number(to - 1)) / number(to);
  const Value taps = first + iota(graph, range_of(ceil_div(from, max(to, 1))).max + 1);
  const Value indices = minimum(taps, end - 1);
  if (reduction == Reduction::Max) {
    return reduce(reduction, gather(x, indices, axis), {axis + 1}, false);
  }
  return resample(x, axis, indices,
                  cast(less(taps, end), DType::Float32) / cast(end - first, DType::Float32));
}

}  // namespace

Value resize(Value x, std::vector<ResizedAxis> axes, const Resizing& how) {
  std::erase_if(axes, [&](const ResizedAxis& axis) { return changes_nothing(x, axis, how); });
  if (axes.empty()) return x;
  // Work on an outer axis has long rows, and is the fastest, so it gets the larger tensor.
  std::ranges::sort(axes, {}, [&](const ResizedAxis& axis) {
    const bool grows = at_largest(axis.size) > at_largest(x.size(axis.axis));
    return grows ? 2 * x.rank() - axis.axis : axis.axis;
  });

  const DType dtype = x.dtype();
  if (how.interpolation != Interpolation::Nearest) x = cast(x, DType::Float32);
  for (const ResizedAxis& axis : axes) {
    if (x.size(axis.axis) == 0) fail("axis {} is empty, and cannot be resized", axis.axis);
    x = AxisResizer(x, axis, how).result();
  }
  if (x.dtype() == dtype) return x;
  if (dtype == DType::UInt8) x = clamp(x, 0, UINT8_MAX);
  if (dtype == DType::Int8) x = clamp(x, INT8_MIN, INT8_MAX);
  return cast(unary(UnaryFunction::Round, x), dtype);
}

Size scaled_size(Size size, float scale) {
  if (!(scale > 0 && scale < 0x1p24F)) {
    fail("a scale must be above 0 and below 2^24, not {}", scale);
  }
  if (size.known()) return static_cast<int64_t>(static_cast<float>(size.value()) * scale);
  // A formula needs a fraction: the simplest that rounds to this float, such as 7/10 for 0.7.
  constexpr int64_t kFinest = 1 << 24;
  for (int64_t denominator = 1;; ++denominator) {
    Budget::spend_steps(1);
    const auto parts = static_cast<double>(denominator);
    const double numerator = std::nearbyint(scale * parts);
    if (static_cast<float>(numerator / parts) == scale || denominator == kFinest) {
      return size * static_cast<int64_t>(numerator) / denominator;
    }
  }
}

Value adaptive_pool(Value x, const std::vector<Size>& sizes, Reduction reduction) {
  const int first = x.rank() - static_cast<int>(sizes.size());
  if (first < 0) fail("{} sizes do not fit {}", sizes.size(), to_string(x.shape()));
  if (std::ranges::all_of(sizes, [](Size size) { return size == 1; })) {
    return reduce(reduction, x, axes_between(first, x.rank()), true);
  }
  // Windows of one size make an ordinary pool, which also runs on bytes.
  Window window;
  for (int axis = first; axis < x.rank(); ++axis) {
    const Size to = sizes[axis - first];
    if (!may_be_at_most(1, to)) fail("a pool cannot give a size of {}", to_string(to));
    const Size taps = x.size(axis) / max(to, 1);
    if (taps.known() && taps * to == x.size(axis)) window.push_back({taps.value(), taps.value()});
  }
  if (first == 2 && window.size() == sizes.size()) return pool(x, window, {reduction});
  for (int axis = first; axis < x.rank(); ++axis) {
    x = pool_axis_adaptively(x, axis, sizes[axis - first], reduction);
  }
  return x;
}

}  // namespace rt::converter::lower
