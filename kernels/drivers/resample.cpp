#include "kernels/drivers/resample.h"

#include "kernels/float_kernels.h"
#include "kernels/kernel_set.h"
#include "kernels/packing.h"

namespace rt::kernels {
namespace {

constexpr size_t kProductsPerTask = size_t{32} * 1024;

/// The taps of one output.
struct Blend {
  const int32_t* indices;
  const float* weights;
  size_t taps;
  /// From one input to the next.
  size_t stride;
};

/// Taps on neighbouring inputs are a matrix product with one row.
void blend_panels(const FloatKernels& kernels, const Blend& blend, const float* x, float* y,
                  size_t panels) {
  for (size_t first = 0, end = 1; first < blend.taps; first = end++) {
    while (end < blend.taps && blend.indices[end] == blend.indices[end - 1] + 1) ++end;
    kernels.gemm({.a = blend.weights + first,
                  .a_stride = blend.taps,
                  .b = x + static_cast<size_t>(blend.indices[first]) * blend.stride,
                  .b_stride = blend.stride,
                  .panel_stride = kPanel,
                  .c = y,
                  .c_stride = blend.stride,
                  .rows = 1,
                  .panels = panels,
                  .depth = end - first,
                  .accumulate = first != 0});
  }
}

template <size_t kWidth>
void blend_columns(const Blend& blend, const float* x, float* y) {
  float sums[kWidth] = {};
  for (size_t t = 0; t < blend.taps; ++t) {
    const float* row = x + static_cast<size_t>(blend.indices[t]) * blend.stride;
    for (size_t i = 0; i < kWidth; ++i) sums[i] += blend.weights[t] * row[i];
  }
  for (size_t i = 0; i < kWidth; ++i) y[i] = sums[i];
}

void blend_row(const FloatKernels& kernels, const Blend& blend, const float* x, float* y) {
  const size_t count = blend.stride;
  if (count >= kPanel) {
    blend_panels(kernels, blend, x, y, count / kPanel);
    // The last panel overlaps the one before it.
    const size_t last = count - kPanel;
    if (count % kPanel != 0) blend_panels(kernels, blend, x + last, y + last, 1);
    return;
  }
  size_t i = 0;
  for (; i + 4 <= count; i += 4) blend_columns<4>(blend, x + i, y + i);
  for (; i < count; ++i) blend_columns<1>(blend, x + i, y + i);
}

}  // namespace

void resample(const Context& context, const Resampling& job) {
  const auto blend_rows = [&](size_t begin, size_t end, std::byte* /*scratch*/) {
    const size_t block = job.inputs * job.inner;
    const float* x = job.x + begin / job.outputs * block;
    for (size_t row = begin, n = begin % job.outputs; row < end; ++row) {
      blend_row(*context.kernels->floating,
                {job.indices + n * job.taps, job.weights + n * job.taps, job.taps, job.inner}, x,
                job.y + row * job.inner);
      if (++n == job.outputs) {
        n = 0;
        x += block;
      }
    }
  };
  context.parallel_ranges(job.outer * job.outputs, kProductsPerTask / job.inner / job.taps,
                          blend_rows);
}

}  // namespace rt::kernels
