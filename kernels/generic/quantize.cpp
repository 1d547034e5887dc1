#include "kernels/generic/bundle.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kLineFloats = 16;
/// Twice this many floats fit the first cache level.
constexpr size_t kBatchFloats = 2048;

/// Calls `write(index, values, lanes)` for all of x, and prefetches as many floats from `next`.
template <class Write>
RT_INLINE void for_each_float(const float* x, size_t count, const float* next, const Write& write) {
  for_each_bundle<kLongBundle>(count, [&](size_t i, auto lanes) RT_INLINE_LAMBDA {
    auto values = load(x + i, lanes);
    for (size_t line = 0; line < kPartsOf<decltype(values)> * kLanes; line += kLineFloats) {
      __builtin_prefetch(next + i + line);
    }
    write(i, values, lanes);
  });
}

/// As quantize_floats, where the scale and its inverse are finite and span the elements, so that
/// none needs a clamp.
RT_INLINE void quantize_spanned(const float* x, uint8_t* y, size_t count, const float* next,
                                ByteScale to) {
  const float inverse = 1 / to.scale;
  for_each_float(x, count, next, [=](size_t i, const auto& v, auto lanes) RT_INLINE_LAMBDA {
    store_rounded(y + i, v * inverse, to.zero_point, lanes);
  });
}

}  // namespace

bool quantize_floats(const float* x, uint8_t* y, size_t count, ByteScale to, bool divide) {
  FiniteCheck finite;
  const auto write = [&](const auto& scale) RT_INLINE_LAMBDA {
    for_each_float(x, count, x, [&](size_t i, const auto& v, auto lanes) RT_INLINE_LAMBDA {
      finite.add(v);
      store(y + i, quantize(scale(v), to.zero_point), lanes);
    });
  };
  if (divide) {
    write([&](const auto& v) RT_INLINE_LAMBDA { return v / to.scale; });
  } else {
    const float inverse = 1 / to.scale;
    write([&](const auto& v) RT_INLINE_LAMBDA { return v * inverse; });
  }
  return finite.passed();
}

void dequantize_bytes(const uint8_t* x, float* y, size_t count, ByteScale from) {
  for_each_bundle<kLongBundle>(count, [=](size_t i, auto lanes) RT_INLINE_LAMBDA {
    store(y + i, load_centered(x + i, lanes, from.zero_point) * from.scale, lanes);
  });
}

// As signed integers, the bits of the positive floats are the greatest, and as unsigned integers
// those of the negative ones. Both grow with the magnitude, up to infinity and then NaN.
void find_range(const float* x, size_t count, float* low, float* high) {
  const auto lower = [](Floats a, Floats b) RT_INLINE_LAMBDA {
    return from_bits(max_unsigned(bits_of(a), bits_of(b)));
  };
  const auto higher = [](Floats a, Floats b)
                          RT_INLINE_LAMBDA { return from_bits(max(bits_of(a), bits_of(b))); };
  Floats lows = -0.0F;
  Floats highs = 0.0F;
  for_each_bundle<kLongBundle>(count, [&](size_t i, auto lanes) RT_INLINE_LAMBDA {
    const auto values = load(x + i, lanes);
    lows = lower(lows, fold_parts(values, lower));
    highs = higher(highs, fold_parts(values, higher));
  });
  const float least = fold_lanes(lows, lower);
  const float greatest = fold_lanes(highs, higher);
  const bool finite = least > -kInfinity && greatest < kInfinity;
  // The sum turns -0 into +0.
  *low = finite ? least + 0.0F : kNaN;
  *high = finite ? greatest : kNaN;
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
