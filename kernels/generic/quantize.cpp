#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kLineFloats = 16;
/// Twice this many floats fit the first cache level.
constexpr size_t kBatchFloats = 2048;
constexpr int kUnroll = kLanes == 1 ? 1 : 2;

/// Writes the uint8 that `convert` makes of each vector, and prefetches as many floats from `next`.
template <class Convert>
RT_INLINE void write_bytes(const float* x, uint8_t* y, size_t count, const float* next,
                           const Convert& convert) {
  const auto at = [&](size_t i, size_t lanes)
                      RT_INLINE_LAMBDA { return convert(load(x + i, lanes)); };
  size_t done = 0;
  for (; kLanes > 1 && done + 4 * kLanes <= count; done += 4 * kLanes) {
    for (size_t i = 0; i < 4 * kLanes; i += kLineFloats) __builtin_prefetch(next + done + i);
    store_four(y + done, at(done, kLanes), at(done + kLanes, kLanes), at(done + 2 * kLanes, kLanes),
               at(done + 3 * kLanes, kLanes));
  }
  for_each_vector(count - done, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + done + i, at(done + i, lanes), lanes);
  });
}

/// As quantize_floats, where the scale and its inverse are finite and span the elements, so that
/// none needs a clamp.
RT_INLINE void quantize_spanned(const float* x, uint8_t* y, size_t count, const float* next,
                                ByteScale to) {
  const float inverse = 1 / to.scale;
  write_bytes(x, y, count, next,
              [=](Floats v) RT_INLINE_LAMBDA { return round_to_int(v * inverse) + to.zero_point; });
}

}  // namespace

bool quantize_floats(const float* x, uint8_t* y, size_t count, ByteScale to, bool divide) {
  FiniteCheck finite;
  const auto checked = [&](Floats v) RT_INLINE_LAMBDA {
    finite.add(v);
    return v;
  };
  if (divide) {
    write_bytes(x, y, count, x, [&](Floats v) RT_INLINE_LAMBDA {
      return quantize(checked(v) / to.scale, to.zero_point);
    });
  } else {
    const float inverse = 1 / to.scale;
    write_bytes(x, y, count, x, [&](Floats v) RT_INLINE_LAMBDA {
      return quantize(checked(v) * inverse, to.zero_point);
    });
  }
  return finite.passed();
}

void dequantize_bytes(const uint8_t* x, float* y, size_t count, ByteScale from) {
  for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    store(y + i, to_float(load(x + i, lanes) - from.zero_point) * from.scale, lanes);
  });
}

// The order does not matter: -0 never displaces the +0 that each chain starts from.
void find_range(const float* x, size_t count, float* low, float* high) {
  const auto lesser = [](Floats old, Floats v) RT_INLINE_LAMBDA { return min(v, old); };
  const auto greater = [](Floats old, Floats v) RT_INLINE_LAMBDA { return max(v, old); };
  Floats lows[] = {0.0F, 0.0F};
  Floats highs[] = {0.0F, 0.0F};
  FiniteCheck finite;
  const auto take = [&](size_t chain, Floats v) RT_INLINE_LAMBDA {
    lows[chain] = lesser(lows[chain], v);
    highs[chain] = greater(highs[chain], v);
    finite.add(v);
  };
  size_t i = 0;
#pragma GCC unroll kUnroll
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    take(0, load(x + i));
    take(1, load(x + i + kLanes));
  }
  for (; i < count; i += kLanes) take(0, load(x + i, smaller(count - i, kLanes)));
  *low = fold_lanes(lesser(lows[0], lows[1]), lesser);
  *high = fold_lanes(greater(highs[0], highs[1]), greater);
  if (!finite.passed()) *low = *high = kNaN;
}

// Short rows go several at a time, to share the divisions that choose their scales. While they are
// written, the next ones are fetched.
void quantize_rows(const DynamicRows& job) {
  const size_t batch = smaller(kLanes, kBatchFloats / (job.count + 1) + 1);
  for (size_t first = 0; first < job.rows; first += batch) {
    const size_t rows = smaller(job.rows - first, batch);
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
      const float* x = job.x + row * job.count;
      uint8_t* y = job.y + row * job.count;
      const ByteScale to = {job.scales[row], job.zero_points[row]};
      if (kLanes > 1 && !job.divide && to.scale >= 0x1p-126F && to.scale < kInfinity) {
        quantize_spanned(x, y, job.count, row + batch < job.rows ? x + batch * job.count : x, to);
      } else {
        quantize_floats(x, y, job.count, to, job.divide);
      }
    }
  }
}

}  // namespace rt::kernels::RT_ISA
