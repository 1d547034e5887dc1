// Evenly spaced numbers. A last digit can decide how many there are, or which whole number a later
// cast makes of one, so these follow the arithmetic of the frameworks.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// start, start + step, and so on, short of `end`. All three are of one type and have one element.
/// Floats are counted in float32.
Value arange(Value start, Value end, Value step);

/// How many steps from 0 stay short of `distance`.
Size step_count(Size distance, int64_t step);
/// How many steps from `start` stay short of `end`, counted in double.
int64_t step_count(double start, double end, double step);
/// A size as a float32 of rank 0, and the float32 vector 0 .. count - 1.
inline Value real(Graph& graph, Size size) { return size_scalar(graph, size, DType::Float32); }
inline Value real_iota(Graph& graph, Size count) {
  return cast(iota(graph, count), DType::Float32);
}

/// The vector of start + i·step, computed in double and then converted to `dtype`.
Value progression(Graph& graph, double start, double step, int64_t count, DType dtype);

}  // namespace rt::converter::lower
