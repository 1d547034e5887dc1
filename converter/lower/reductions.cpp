#include "converter/lower/reductions.h"

#include <cfloat>

#include "converter/error.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"

namespace rt::converter::lower {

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
  const Size size = x.size(axis);
  const auto shifted = [&](Value v, int64_t distance) {
    std::vector<Size> before(v.rank());
    std::vector<Size> after(v.rank());
    before[axis] = min(distance, size);
    after[axis] = 0 - before[axis];
    if (how.reverse) std::swap(before, after);
    return pad_or_crop(v, before, after, PadMode::Constant, scalar_like(v, adds ? 0 : 1));
  };
  // Each round doubles the run of elements that every result covers.
  for (int64_t distance = 1; distance < range_of(size).max; distance *= 2) {
    x = binary(adds ? BinaryFunction::Add : BinaryFunction::Mul, x, shifted(x, distance));
  }
  return how.exclusive ? shifted(x, 1) : x;
}

}  // namespace rt::converter::lower
