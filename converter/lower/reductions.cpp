#include "converter/lower/reductions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"

namespace rt::converter::lower {
namespace {

Value shifted(Value x, int axis, int64_t distance, bool reverse, double fill) {
  axis = normalize_axis(axis, x.rank());
  std::vector<Size> before(x.rank());
  std::vector<Size> after(x.rank());
  before[axis] = min(distance, x.size(axis));
  after[axis] = 0 - before[axis];
  if (reverse) std::swap(before, after);
  return pad_or_crop(x, before, after, PadMode::Constant, scalar_like(x, fill));
}

/// Each round doubles the run of elements that every result covers.
template <class Combine>
Value running(Value x, int axis, bool reverse, double identity, Combine combine) {
  const int64_t longest = std::min(range_of(x.size(axis)).max, ops::kMaxSize);
  for (int64_t distance = 1; distance < longest; distance *= 2) {
    x = combine(x, shifted(x, axis, distance, reverse, identity));
  }
  return x;
}

}  // namespace

Value log_sum_exp(Value x, const Axes& axes, bool keep_axes) {
  // An infinite peak would turn the differences into NaN.
  const Value peak = clamp(reduce(Reduction::Max, x, axes, true), -FLT_MAX, FLT_MAX);
  const Value sum = reduce(Reduction::Sum, exp(x - peak), axes, keep_axes);
  return log(sum) + reshape(peak, sum.shape());
}

Value norm(Value x, int64_t order, const Axes& axes, bool keep_axes) {
  if (order == 1) return reduce(Reduction::Sum, abs(x), axes, keep_axes);
  if (order != 2) fail("the order of a norm must be 1 or 2, not {}", order);
  const Value real = cast(x, DType::Float32);
  return cast(sqrt(reduce(Reduction::Sum, real * real, axes, keep_axes)), x.dtype());
}

Value variance(Value x, const Axes& axes) {
  const Value distance = x - reduce(Reduction::Mean, x, axes, true);
  return reduce(Reduction::Mean, distance * distance, axes, true);
}

Value last_index(Reduction reduction, Value x, int axis, bool keep_axis) {
  return size_scalar(x.graph(), x.size(axis) - 1) -
         reduce(reduction, flip(x, axis), {axis}, keep_axis);
}

Value scan(Value x, int axis, const Scan& how) {
  const bool adds = how.reduction == Reduction::Sum;
  const double identity = adds ? 0 : 1;
  x = running(x, axis, how.reverse, identity,
              [&](Value a, Value b) { return adds ? a + b : a * b; });
  return how.exclusive ? shifted(x, axis, 1, how.reverse, identity) : x;
}

Value running_log_sum_exp(Value x, int axis) {
  return running(x, axis, false, -INFINITY, [](Value a, Value b) {
    // Equal infinities have no difference.
    const Value gap = select(equal(a, b), scalar_like(a, 0), abs(a - b));
    return maximum(a, b) + log1p(exp(0 - gap));
  });
}

}  // namespace rt::converter::lower
