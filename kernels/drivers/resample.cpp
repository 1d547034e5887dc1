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

/// Computes the outputs from `first` up to, but without, `last`. There are at least kWidth columns,
/// and the last block of them overlaps the one before it.
template <size_t kTaps, size_t kWidth>
void blend_outputs(const Resampling& job, const float* x, size_t first, size_t last,
                   float* __restrict y) {
  const size_t inner = job.inner;
  const size_t taps = job.taps;
  for (size_t n = first; n < last; ++n, y += inner) {
    const int32_t* indices = job.indices + n * taps;
    const float* weights = job.weights + n * taps;
    const size_t end = inner - kWidth;
    for (size_t i = 0; i < end; i += kWidth) {
      blend<kTaps, kWidth>(x + i, inner, indices, weights, taps, y + i);
    }
    blend<kTaps, kWidth>(x + end, inner, indices, weights, taps, y + end);
  }
}

template <size_t kWidth>
auto blender_for(size_t taps) {
  return taps == 2 ? blend_outputs<2, kWidth> : blend_outputs<0, kWidth>;
}

}  // namespace

void resample(const Context& context, const Resampling& job) {
  auto blender = blender_for<1>(job.taps);
  if (job.inner >= 4) blender = blender_for<4>(job.taps);
  if (job.inner >= 16) blender = blender_for<16>(job.taps);
  const auto blend_range = [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    while (begin < end) {
      const size_t first = begin % job.outputs;
      const size_t count = std::min(job.outputs - first, end - begin);
      blender(job, job.x + begin / job.outputs * job.inputs * job.inner, first, first + count,
              job.y + begin * job.inner);
      begin += count;
    }
  };
  context.parallel_ranges(job.outer * job.outputs, kProductsPerTask / job.inner / job.taps,
                          blend_range);
}

}  // namespace rt::kernels
