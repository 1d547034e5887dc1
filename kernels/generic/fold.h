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

template <size_t kRows, class Body>
RT_INLINE void for_each_row(const Body& body) {
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; ++row) body(row);
}

/// For each of `kRows` rows, takes element i into partial result i % 16 by
/// `partial = step(partial, row, index, lanes)`, and then combines the partial results by halves.
/// The rows go side by side, so that their chains of dependent steps overlap.
template <class Combine, size_t kRows, class Step>
RT_INLINE void fold_rows(size_t count, float* results, const Step& step) {
  Floats partials[kRows][kPartialVectors];
  for_each_row<kRows>([&](size_t row) RT_INLINE_LAMBDA {
    for (Floats& partial : partials[row]) partial = Combine::kIdentity;
  });
  size_t first = 0;
  for (; first + kPartials <= count; first += kPartials) {
#pragma GCC unroll kPartialUnroll
    for (size_t v = 0; v < kPartialVectors; ++v) {
      for_each_row<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        partials[row][v] = step(partials[row][v], row, first + v * kLanes, kLanes);
      });
    }
  }
#pragma GCC unroll kPartialUnroll
  for (size_t v = 0; v < kPartialVectors; ++v) {
    const size_t i = first + v * kLanes;
    if (i >= count) break;
    const size_t lanes = smaller(count - i, kLanes);
    for_each_row<kRows>([&](size_t row) RT_INLINE_LAMBDA {
      Floats& partial = partials[row][v];
      partial = select(first_lanes(lanes), step(partial, row, i, lanes), partial);
    });
  }
  for_each_row<kRows>([&](size_t row) RT_INLINE_LAMBDA {
    Floats* own = partials[row];
    for (size_t half = kPartialVectors / 2; half > 0; half /= 2) {
      for (size_t v = 0; v < half; ++v) own[v] = Combine()(own[v], own[v + half]);
    }
    results[row] = fold_lanes(own[0], Combine());
  });
}

/// The same for one row, by `partial = step(partial, index, lanes)`.
template <class Combine, class Step>
RT_INLINE float fold_steps(size_t count, const Step& step) {
  float result = 0;
  fold_rows<Combine, 1>(count, &result,
                        [&](Floats partial, size_t /*row*/, size_t i, size_t lanes)
                            RT_INLINE_LAMBDA { return step(partial, i, lanes); });
  return result;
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
