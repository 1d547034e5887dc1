// Weighted sums along one axis: interpolation, and pools whose windows differ in size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/context.h"
#include "kernels/functions.h"

namespace rt::kernels {

/// What a weight of 1 is in fixed point.
inline constexpr int kUnitWeight = 1 << 15;

/// y[o][n][i] is the sum, in ascending t, of weights[n][t] * x[o][indices[n][t]][i].
///
/// Bilinear interpolation of uint8 takes two passes in fixed point, with two taps and uint16
/// weights. Each product is cut to seven bits of fraction, and a sum wraps around in 16 bits. The
/// first pass gives uint16 with eight bits of fraction. The second reads those, and gives the uint8
/// clamp((sum + offset) >> 7, 0, 255).
struct Resampling {
  /// Of x: Float32, or UInt8 for the first pass and UInt16 for the second.
  Element type;
  /// [outer, inputs, inner]
  const void* x;
  /// [outer, outputs, inner], not empty.
  void* y;
  /// [outputs, taps], with at least one tap, and every index below `inputs`.
  const int32_t* indices;
  const void* weights;
  size_t outer, inputs, outputs, inner, taps;
  int32_t offset = 0;
};

void resample(const Context& context, const Resampling& job);

}  // namespace rt::kernels
