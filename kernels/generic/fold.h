// The one order in which a row of floats is reduced, whatever the width of a vector.
#pragma once

#include "kernels/generic/bundle.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kPartials = 16;
inline constexpr size_t kPartialVectors = kPartials / kLanes;

struct Sum {
  static constexpr float kIdentity = 0;
  RT_INLINE auto operator()(const auto& total, const auto& x) const { return total + x; }
};
struct Product {
  static constexpr float kIdentity = 1;
  RT_INLINE auto operator()(const auto& total, const auto& x) const { return total * x; }
};
struct Greatest {
  static constexpr float kIdentity = -kInfinity;
  RT_INLINE auto operator()(const auto& total, const auto& x) const { return max_or_nan(x, total); }
};
struct Least {
  static constexpr float kIdentity = kInfinity;
  RT_INLINE auto operator()(const auto& total, const auto& x) const { return min_or_nan(x, total); }
};
/// Cheaper, but it may skip a NaN or keep it, and may give either of two zeros.
struct LooseGreatest {
  static constexpr float kIdentity = -kInfinity;
  RT_INLINE auto operator()(const auto& total, const auto& x) const { return loose_max(x, total); }
};

/// Keeps the partial results in registers, but makes no 16 copies of scalar code.
template <class Body>
RT_INLINE void for_each_partial(const Body& body) {
  if constexpr (kLanes == 1) {
#pragma GCC unroll 1
    for (size_t v = 0; v < kPartialVectors; ++v) body(v);
  } else {
    for_each_index<kPartialVectors>(body);
  }
}

/// Combines the partial results of each row by halves.
template <class Combine, size_t kRows>
RT_INLINE void fold_partials(Bundle<Floats, kPartialVectors> (&partials)[kRows], float* results) {
  if constexpr (kLanes == 1) {
    static_assert(kRows == 1);
    Floats* own = partials[0].parts;
    for (size_t half = kPartialVectors / 2; half > 0; half /= 2) {
      for (size_t v = 0; v < half; ++v) own[v] = Combine()(own[v], own[v + half]);
    }
    *results = fold_lanes(own[0], Combine());
  } else {
    auto rows = make_bundle<kRows>(
        [&](size_t row) RT_INLINE_LAMBDA { return fold_parts(partials[row], Combine()); });
    if constexpr (kRows == kLanes) {
      transpose(rows.parts);
      store(results, fold_parts(rows, Combine()));
    } else {
      for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        results[row] = fold_lanes(rows.parts[row], Combine());
      });
    }
  }
}

/// For each of `kRows` rows, takes element i into partial result i % 16 by
/// `partial = step(partial, row, index, lanes)`, and then combines the partial results by halves.
/// The rows go side by side, so that their chains of dependent steps overlap. Where a set has
/// bundles, `partial` may be one.
template <class Combine, size_t kRows, class Step>
RT_INLINE void fold_rows(size_t count, float* results, const Step& step) {
  Bundle<Floats, kPartialVectors> partials[kRows];
  for_each_partial([&](size_t v) RT_INLINE_LAMBDA {
    for_each_index<kRows>([&](size_t row)
                              RT_INLINE_LAMBDA { partials[row].parts[v] = Combine::kIdentity; });
  });
  size_t first = 0;
  for (; first + kPartials <= count; first += kPartials) {
    if constexpr (kShortBundle > 1) {
      for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        partials[row] = step(partials[row], row, first, WholeVectors<kPartialVectors>());
      });
    } else {
      for_each_partial([&](size_t v) RT_INLINE_LAMBDA {
        for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
          Floats& partial = partials[row].parts[v];
          partial = step(partial, row, first + v * kLanes, kLanes);
        });
      });
    }
  }
  for_each_partial([&](size_t v) RT_INLINE_LAMBDA {
    const size_t i = first + v * kLanes;
    if (i >= count) return;
    const size_t lanes = smaller(count - i, kLanes);
    for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
      Floats& partial = partials[row].parts[v];
      partial = select(first_lanes(lanes), step(partial, row, i, lanes), partial);
    });
  });
  fold_partials<Combine>(partials, results);
}

/// The same for one row, by `partial = step(partial, index, lanes)`.
template <class Combine, class Step>
RT_INLINE float fold_steps(size_t count, const Step& step) {
  float result = 0;
  fold_rows<Combine, 1>(count, &result,
                        [&](const auto& partial, size_t /*row*/, size_t i, auto lanes)
                            RT_INLINE_LAMBDA { return step(partial, i, lanes); });
  return result;
}

/// Reduces the vectors that `element(index, lanes)` gives.
template <class Combine, class Source>
RT_INLINE float fold(size_t count, const Source& element) {
  return fold_steps<Combine>(
      count, [&](const auto& partial, size_t i, auto lanes)
                 RT_INLINE_LAMBDA { return Combine()(partial, element(i, lanes)); });
}

template <class Combine>
RT_INLINE float fold_row(const float* x, size_t count) {
  return fold<Combine>(count,
                       [=](size_t i, auto lanes) RT_INLINE_LAMBDA { return load(x + i, lanes); });
}

}  // namespace rt::kernels::RT_ISA
