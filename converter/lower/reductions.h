// Reductions that are compositions.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// log(Σ exp(x)), without overflow.
Value log_sum_exp(Value x, const Axes& axes, bool keep_axes);
/// The norm of order 1 or 2.
Value norm(Value x, int64_t order, const Axes& axes, bool keep_axes);
/// The mean square of the distance from the mean. It keeps the axes.
Value variance(Value x, const Axes& axes);
/// ArgMax or ArgMin, giving the last of several equal elements.
Value last_index(Reduction reduction, Value x, int axis, bool keep_axis);

/// The running Sum or Product along an axis. An exclusive one leaves out each element itself.
struct Scan {
  Reduction reduction = Reduction::Sum;
  bool exclusive = false;
  bool reverse = false;
};
Value scan(Value x, int axis, const Scan& how);
Value running_log_sum_exp(Value x, int axis);

}  // namespace rt::converter::lower
