// The one order in which a row of floats is reduced, whatever the width of a vector.
#pragma once

#include "kernels/generic/simd.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kPartials = 16;
inline constexpr size_t kPartialVectors = kPartials / kLanes;
/// Enough to keep the partial results in registers, without 16 copies of scalar code.
inline constexpr int kPartialUnroll = kLanes == 1 ? 1 : 4;

struct Sum {
  static constexpr float kIdentity = 0;
  RT_INLINE Floats operator()(Floats total, Floats x) const { return total + x; }
};
struct Product {
  static constexpr float kIdentity = 1;
  RT_INLINE Floats operator()(Floats total, Floats x) const { return total * x; }
};
struct Greatest {
  static constexpr float kIdentity = -kInfinity;
  RT_INLINE Floats operator()(Floats total, Floats x) const { return max_or_nan(x, total); }
};
struct Least {
  static constexpr float kIdentity = kInfinity;
  RT_INLINE Floats operator()(Floats total, Floats x) const { return min_or_nan(x, total); }
};
/// Skips NaN, which is cheaper.
struct GreatestNumber {
  static constexpr float kIdentity = -kInfinity;
  RT_INLINE Floats operator()(Floats total, Floats x) const { return max(x, total); }
};

/// Takes element i into partial result i % 16 by `partial = step(partial, index, lanes)`, and then
/// combines the partial results by halves.
template <class Combine, class Step>
RT_INLINE float fold_steps(size_t count, const Step& step) {
  Floats partials[kPartialVectors];
  for (Floats& partial : partials) partial = Combine::kIdentity;
  size_t first = 0;
  for (; first + kPartials <= count; first += kPartials) {
#pragma GCC unroll kPartialUnroll
    for (size_t v = 0; v < kPartialVectors; ++v) {
      partials[v] = step(partials[v], first + v * kLanes, kLanes);
    }
  }
#pragma GCC unroll kPartialUnroll
  for (size_t v = 0; v < kPartialVectors; ++v) {
    const size_t i = first + v * kLanes;
    if (i >= count) break;
    const size_t lanes = smaller(count - i, kLanes);
    partials[v] = select(first_lanes(lanes), step(partials[v], i, lanes), partials[v]);
  }
  for (size_t half = kPartialVectors / 2; half > 0; half /= 2) {
    for (size_t v = 0; v < half; ++v) partials[v] = Combine()(partials[v], partials[v + half]);
  }
  return fold_lanes(partials[0], Combine());
}

/// Reduces the vectors that `element(index, lanes)` gives.
template <class Combine, class Source>
RT_INLINE float fold(size_t count, const Source& element) {
  return fold_steps<Combine>(count, [&](Floats partial, size_t i, size_t lanes) RT_INLINE_LAMBDA {
    return Combine()(partial, element(i, lanes));
  });
}

template <class Combine>
RT_INLINE float fold_row(const float* x, size_t count) {
  return fold<Combine>(count,
                       [=](size_t i, size_t lanes) RT_INLINE_LAMBDA { return load(x + i, lanes); });
}

}  // namespace rt::kernels::RT_ISA
