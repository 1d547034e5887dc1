// With so few taps the work is bound by memory, so these are plain loops that the compiler
// vectorizes. Each sum is products added in ascending order, whatever the vectors' width.
#include "kernels/drivers/resample.h"

#include <algorithm>

namespace rt::kernels {
namespace {

constexpr size_t kProductsPerTask = size_t{32} * 1024;

/// Computes kWidth neighbouring columns of one output. kTaps is 0 if only `taps` tells.
template <size_t kTaps, size_t kWidth>
[[gnu::always_inline]] inline void blend(const float* x, size_t stride, const int32_t* indices,
                                         const float* weights, size_t taps, float* __restrict y) {
  float sums[kWidth];
  const float* row = x + static_cast<size_t>(indices[0]) * stride;
  for (size_t i = 0; i < kWidth; ++i) sums[i] = weights[0] * row[i];
  for (size_t t = 1; t < (kTaps != 0 ? kTaps : taps); ++t) {
    row = x + static_cast<size_t>(indices[t]) * stride;
    for (size_t i = 0; i < kWidth; ++i) sums[i] += weights[t] * row[i];
  }
  for (size_t i = 0; i < kWidth; ++i) y[i] = sums[i];
}

/// Computes the outputs from `first` up to, but without, `last` of one image. There are at least
/// kWidth columns, and the last block of them overlaps the one before it.
template <size_t kTaps, size_t kWidth>
void blend_floats(const Resampling& job, size_t image, size_t first, size_t last) {
  const size_t inner = job.inner;
  const size_t taps = job.taps;
  const float* x = static_cast<const float*>(job.x) + image * job.inputs * inner;
  float* __restrict y = static_cast<float*>(job.y) + (image * job.outputs + first) * inner;
  for (size_t n = first; n < last; ++n, y += inner) {
    const int32_t* indices = job.indices + n * taps;
    const float* weights = static_cast<const float*>(job.weights) + n * taps;
    for (size_t next = 0; next < inner; next += kWidth) {
      const size_t i = std::min(next, inner - kWidth);
      blend<kTaps, kWidth>(x + i, inner, indices, weights, taps, y + i);
    }
  }
}

/// The high half of a product, which vectors of 16-bit lanes have an instruction for.
inline uint16_t weighted(uint16_t x, uint16_t weight) {
  return static_cast<uint16_t>(uint32_t{x} * weight >> 16);
}
inline uint16_t weighted(uint8_t x, uint16_t weight) {
  return weighted(static_cast<uint16_t>(x << 8), weight);
}

/// Turns a sum into the result of its pass. All steps stay within 16 bits, and the clamp is on
/// signed numbers, for which SSE2 has instructions.
class Ending {
 public:
  explicit Ending(int32_t offset) {
    offset = std::clamp<int32_t>(offset, -UINT16_MAX, INT16_MAX) + kMiddle;
    low_ = static_cast<int16_t>(std::max<int32_t>(-offset, INT16_MIN));
    high_ = static_cast<int16_t>(std::min<int32_t>(INT16_MAX - offset, INT16_MAX));
    offset_ = static_cast<uint16_t>(offset);
  }
  void operator()(uint16_t sum, uint16_t& y) const { y = static_cast<uint16_t>(sum << 1); }
  void operator()(uint16_t sum, uint8_t& y) const {
    auto centered = static_cast<int16_t>(sum - kMiddle);
    centered = centered < low_ ? low_ : centered;
    centered = centered > high_ ? high_ : centered;
    y = static_cast<uint8_t>(static_cast<uint16_t>(centered + offset_) >> 7);
  }

 private:
  static constexpr int32_t kMiddle = 1 << 15;
  int16_t low_, high_;
  uint16_t offset_;
};

template <size_t kWidth, class From, class To>
[[gnu::always_inline]] inline void blend_pair(const From* a, uint16_t of_a, const From* b,
                                              uint16_t of_b, Ending end, To* __restrict y) {
#pragma GCC unroll 1
  for (size_t i = 0; i < kWidth; ++i) {
    end(static_cast<uint16_t>(weighted(a[i], of_a) + weighted(b[i], of_b)), y[i]);
  }
}

/// As blend_floats(), for a pass in fixed point and any number of columns.
template <class From, class To>
void blend_integers(const Resampling& job, size_t image, size_t first, size_t last) {
  constexpr size_t kWidth = 16;
  const size_t inner = job.inner;
  const Ending end(job.offset);
  const int32_t* indices = job.indices;
  const auto* weights = static_cast<const uint16_t*>(job.weights);
  const From* x = static_cast<const From*>(job.x) + image * job.inputs * inner;
  To* y = static_cast<To*>(job.y) + image * job.outputs * inner;
  const auto row = [&](size_t tap) { return x + static_cast<size_t>(indices[tap]) * inner; };
  if (inner < kWidth) {
    for (size_t i = 0; i < inner; ++i) {
#pragma GCC unroll 1
      for (size_t n = first; n < last; ++n) {
        blend_pair<1>(row(2 * n) + i, weights[2 * n], row(2 * n + 1) + i, weights[2 * n + 1], end,
                      y + n * inner + i);
      }
    }
    return;
  }
  for (size_t n = first; n < last; ++n) {
    const From* a = row(2 * n);
    const From* b = row(2 * n + 1);
    const uint16_t of_a = weights[2 * n];
    const uint16_t of_b = weights[2 * n + 1];
    for (size_t next = 0; next < inner; next += kWidth) {
      const size_t i = std::min(next, inner - kWidth);
      blend_pair<kWidth>(a + i, of_a, b + i, of_b, end, y + n * inner + i);
    }
  }
}

using Blender = void (*)(const Resampling&, size_t image, size_t first, size_t last);

template <size_t kWidth>
Blender float_blender(size_t taps) {
  return taps == 2 ? blend_floats<2, kWidth> : blend_floats<0, kWidth>;
}

Blender blender_for(const Resampling& job) {
  if (job.type == Element::UInt8) return blend_integers<uint8_t, uint16_t>;
  if (job.type == Element::UInt16) return blend_integers<uint16_t, uint8_t>;
  if (job.inner >= 16) return float_blender<16>(job.taps);
  return job.inner >= 4 ? float_blender<4>(job.taps) : float_blender<1>(job.taps);
}

}  // namespace

void resample(const Context& context, const Resampling& job) {
  const Blender blender = blender_for(job);
  const auto blend_range = [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    while (begin < end) {
      const size_t first = begin % job.outputs;
      const size_t count = std::min(job.outputs - first, end - begin);
      blender(job, begin / job.outputs, first, first + count);
      begin += count;
    }
  };
  context.parallel_ranges(job.outer * job.outputs, kProductsPerTask / job.inner / job.taps,
                          blend_range);
}

}  // namespace rt::kernels
