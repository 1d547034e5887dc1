#pragma once

#include <cmath>

#include "converter/ir/graph.h"

namespace rt::converter::lower {

struct Interval {
  double min = -INFINITY;
  double max = INFINITY;
};

/// Bounds on all elements of x, by interval arithmetic over the nodes that lead to it. It assumes
/// that no NaN occurs and no integer overflows, so a run must still check what relies on them.
Interval interval_of(Value x);

}  // namespace rt::converter::lower
