// Weighted sums along one axis: interpolation, and pools whose windows differ in size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/context.h"

namespace rt::kernels {

/// y[o][n][i] is the sum, in ascending t, of weights[n][t] * x[o][indices[n][t]][i].
struct Resampling {
  /// [outer, inputs, inner]
  const float* x;
  /// [outer, outputs, inner], not empty.
  float* y;
  /// [outputs, taps], with at least one tap, and every index below `inputs`.
  const int32_t* indices;
  const float* weights;
  size_t outer, inputs, outputs, inner, taps;
};

void resample(const Context& context, const Resampling& job);

}  // namespace rt::kernels
