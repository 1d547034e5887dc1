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

}  // namespace rt::converter::lower
