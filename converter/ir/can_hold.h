#pragma once

#include <algorithm>

#include "converter/ir/evaluate.h"

namespace rt::converter {

/// Whether converted() keeps the values: a float type may round them, an integer type may not.
inline bool can_hold(DType dtype, const Constant& values) {
  if (is_float(dtype) || dtype == values.dtype()) return true;
  return std::ranges::equal(converted(converted(values, dtype), DType::Float64).as<double>(),
                            converted(values, DType::Float64).as<double>());
}

}  // namespace rt::converter
