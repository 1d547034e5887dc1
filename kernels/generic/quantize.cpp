#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

template <class Scale>
RT_INLINE void quantize_scaled(const float* x, uint8_t* y, size_t count, Ints zero_point,
                               const Scale& scale) {
  const auto at = [&](size_t i, size_t lanes)
                      RT_INLINE_LAMBDA { return quantize(scale(load(x + i, lanes)), zero_point); };
  size_t done = 0;
  for (; kLanes > 1 && done + 4 * kLanes <= count; done += 4 * kLanes) {
    store_four(y + done, at(done, kLanes), at(done + kLanes, kLanes), at(done + 2 * kLanes, kLanes),
               at(done + 3 * kLanes, kLanes));
  }
  for_each_vector(count - done, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + done + i, at(done + i, lanes), lanes);
  });
}

}  // namespace

void quantize_floats(const float* x, uint8_t* y, size_t count, ByteScale to, bool divide) {
  if (divide) {
    quantize_scaled(x, y, count, to.zero_point,
                    [=](Floats v) RT_INLINE_LAMBDA { return v / to.scale; });
  } else {
    const float inverse = 1 / to.scale;
    quantize_scaled(x, y, count, to.zero_point,
                    [=](Floats v) RT_INLINE_LAMBDA { return v * inverse; });
  }
}

void dequantize_bytes(const uint8_t* x, float* y, size_t count, ByteScale from) {
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + i, to_float(load(x + i, lanes) - from.zero_point) * from.scale, lanes);
  });
}

// The order does not matter: neither a NaN nor -0 ever displaces the +0 that each chain starts
// from.
void find_range(const float* x, size_t count, float* low, float* high) {
  const auto lesser = [](Floats old, Floats v) RT_INLINE_LAMBDA { return min(v, old); };
  const auto greater = [](Floats old, Floats v) RT_INLINE_LAMBDA { return max(v, old); };
  Floats lows[] = {0.0F, 0.0F};
  Floats highs[] = {0.0F, 0.0F};
  const auto take = [&](size_t chain, Floats v) RT_INLINE_LAMBDA {
    lows[chain] = lesser(lows[chain], v);
    highs[chain] = greater(highs[chain], v);
  };
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    take(0, load(x + i));
    take(1, load(x + i + kLanes));
  }
  for (; i < count; i += kLanes) take(0, load(x + i, smaller(count - i, kLanes)));
  *low = fold_lanes(lesser(lows[0], lows[1]), lesser);
  *high = fold_lanes(greater(highs[0], highs[1]), greater);
}

// Rows go kLanes at a time, so that short ones share the divisions that choose their scales.
void quantize_rows(const DynamicRows& job) {
  for (size_t first = 0; first < job.rows; first += kLanes) {
    const size_t rows = smaller(job.rows - first, kLanes);
    float lows[kLanes] = {};
    float highs[kLanes] = {};
    for (size_t i = 0; i < rows; ++i) {
      find_range(job.x + (first + i) * job.count, job.count, lows + i, highs + i);
    }
    const Floats step = (load(highs) - load(lows)) / 255.0F;
    const Floats scale = select(step == 0.0F, 1.0F, step);
    store(job.scales + first, scale, rows);
    store(job.zero_points + first, quantize(-load(lows) / scale, 0), rows);
    for (size_t row = first; row < first + rows; ++row) {
      quantize_floats(job.x + row * job.count, job.y + row * job.count, job.count,
                      {job.scales[row], job.zero_points[row]}, job.divide);
    }
  }
}

}  // namespace rt::kernels::RT_ISA
