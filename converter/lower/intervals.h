#pragma once

#include <cmath>
#include <map>

#include "converter/ir/graph.h"

namespace rt::converter::lower {

struct Interval {
  double min = -INFINITY;
  double max = INFINITY;
};

/// Bounds on all elements of x, by interval arithmetic over the nodes that lead to it. It assumes
/// that no NaN occurs and no integer overflows, so a run must still check what relies on them.
/// `asserted` holds upper bounds that are known besides, by the ids of values.
Interval interval_of(Value x, const std::map<size_t, double>& asserted = {});

}  // namespace rt::converter::lower
