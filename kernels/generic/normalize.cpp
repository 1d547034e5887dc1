#include "kernels/generic/fold.h"
#include "kernels/generic/math.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

/// How many rows go through each pass side by side.
#if defined(__wasm__)
constexpr size_t kRowGroup = 1;
#elif defined(__arm__)
constexpr size_t kRowGroup = kLanes == 1 ? 1 : 2;
#else
constexpr size_t kRowGroup = kLanes == 1 ? 1 : 4;
#endif

/// Writes x * scale + mask, and in `tops` what to subtract from that. A NaN spoils its whole row
/// through the sum, and a row with both zeros has no zero among its logarithms, so that the loose
/// maximum does not show.
template <size_t kRows, bool kMasked>
RT_INLINE void write_scores(const SoftmaxRows& job, size_t first, float* tops) {
  const size_t stride = job.stride;
  const size_t mask_stride = job.mask_stride;
  const float* x = job.x + first * stride;
  float* y = job.y + first * stride;
  const float* mask = kMasked ? job.mask + first * mask_stride : nullptr;
  const Floats scale = job.scale;
  fold_rows<LooseGreatest, kRows>(
      job.count, tops, [=](const auto& top, size_t row, size_t i, auto lanes) RT_INLINE_LAMBDA {
        auto score = load(x + row * stride + i, lanes) * scale;
        if constexpr (kMasked) score = score + load(mask + row * mask_stride + i, lanes);
        store(y + row * stride + i, score, lanes);
        return LooseGreatest()(top, score);
      });
  for (size_t row = 0; job.zero_masked_rows && row < kRows; ++row) {
    if (tops[row] == -kInfinity) tops[row] = 0;
  }
}

/// Replaces the scores by their exponentials, or for a logarithm only subtracts `top`.
[[gnu::noinline]] float sum_exponentials(float* y, size_t count, float top, bool logarithm) {
  return fold<Sum>(count, [=](size_t i, auto lanes) RT_INLINE_LAMBDA {
    const auto shifted = load(y + i, lanes) - top;
    const auto weight = exp_of_negative(shifted);
    store(y + i, logarithm ? shifted : weight, lanes);
    return weight;
  });
}

/// The logarithm of `sum`, which adds up the exponentials of `shifted`. Near 1, that sum has lost
/// the small terms, which are all there is to the result.
[[gnu::noinline]] Floats log_of_sum(const float* shifted, size_t count, float sum) {
  if (!(sum < 1.0625F)) return log<Floats>(sum);
  const float rest = fold<Sum>(count, [=](size_t i, auto lanes) RT_INLINE_LAMBDA {
    const auto v = load(shifted + i, lanes);
    return select(v == 0.0F, 0.0F, exp_of_negative(v));
  });
  const float kept = (1 + rest) - 1;
  return kept == 0 ? Floats(rest) : log<Floats>(1 + rest) * (rest / kept);
}

/// Takes `kRows` rows at a time from `first` on, and what is left one by one.
template <size_t kRows>
void softmax(const SoftmaxRows& job, size_t first) {
  const bool logarithm = job.logarithm;
  const size_t stride = job.stride;
  for (; first + kRows <= job.rows; first += kRows) {
    float* y = job.y + first * stride;
    float tops[kRows];
    float sums[kRows];
    if (job.mask != nullptr) {
      write_scores<kRows, true>(job, first, tops);
    } else {
      write_scores<kRows, false>(job, first, tops);
    }
    for (size_t row = 0; row < kRows; ++row) {
      sums[row] = sum_exponentials(y + row * stride, job.count, tops[row], logarithm);
    }
    Floats changes[kRows];
    for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
      // Only a masked row sums to 0.
      const float sum = sums[row] == 0 ? 1 : sums[row];
      changes[row] = logarithm ? log_of_sum(y + row * stride, job.count, sum) : 1 / sum;
    });
    for_each_bundle<kShortBundle>(job.count, [&](size_t i, auto lanes) RT_INLINE_LAMBDA {
      const auto values = make_bundle<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        const auto v = load(y + row * stride + i, lanes);
        return logarithm ? v - changes[row] : v * changes[row];
      });
      for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        store(y + row * stride + i, values.parts[row], lanes);
      });
    });
  }
  if constexpr (kRows > 1) softmax<1>(job, first);
}

/// Takes the rows as softmax does.
template <size_t kRows>
void layer_norm(const LayerNormRows& job, size_t first) {
  const size_t count = job.count;
  const auto length = static_cast<float>(count);
  const float* gains = job.gain;
  const float* biases = job.bias;
  for (; first + kRows <= job.rows; first += kRows) {
    const float* x = job.x + first * count;
    float* y = job.y + first * count;
    float sums[kRows] = {};
    if (job.centered) {
      fold_rows<Sum, kRows>(
          count, sums, [=](const auto& sum, size_t row, size_t i, auto lanes) RT_INLINE_LAMBDA {
            return sum + load(x + row * count + i, lanes);
          });
    }
    Floats means[kRows];
    for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA { means[row] = sums[row] / length; });
    const auto deviation = [&](size_t row, size_t i, auto lanes) RT_INLINE_LAMBDA {
      return load(x + row * count + i, lanes) - means[row];
    };
    fold_rows<Sum, kRows>(count, sums,
                          [&](const auto& sum, size_t row, size_t i, auto lanes) RT_INLINE_LAMBDA {
                            const auto v = deviation(row, i, lanes);
                            return fma(v, v, sum);
                          });
    Floats factors[kRows];
    for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
      factors[row] = 1 / __builtin_sqrtf(sums[row] / length + job.epsilon);
    });
    if constexpr (kShortBundle > 1) {
      // A bias that is loaded for each row needs no copy for fma to overwrite.
#pragma GCC unroll 1
      for (size_t row = 0; row < kRows; ++row) {
        const Floats mean = means[row];
        const Floats factor = factors[row];
        for_each_bundle<kLongBundle>(count, [=](size_t i, auto lanes) RT_INLINE_LAMBDA {
          const auto normal = (load(x + row * count + i, lanes) - mean) * factor;
          store(y + row * count + i,
                fma(normal, load_or(gains, i, lanes, 1.0F), load_or(biases, i, lanes, -0.0F)),
                lanes);
        });
      }
      continue;
    }
    for_each_vector(count, [&](size_t i, size_t lanes) RT_INLINE_LAMBDA {
      const auto gain = load_or(gains, i, lanes, 1.0F);
      const auto bias = load_or(biases, i, lanes, -0.0F);
      // All are read before any is written, as rows of a power of two may seem to overlap.
      const auto normal = make_bundle<kRows>(
          [&](size_t row) RT_INLINE_LAMBDA { return deviation(row, i, lanes) * factors[row]; });
      for_each_index<kRows>([&](size_t row) RT_INLINE_LAMBDA {
        store(y + row * count + i, fma(normal.parts[row], gain, bias), lanes);
      });
    });
  }
  if constexpr (kRows > 1) layer_norm<1>(job, first);
}

}  // namespace

void softmax_rows(const SoftmaxRows& job) { softmax<kRowGroup>(job, 0); }

void layer_norm_rows(const LayerNormRows& job) { layer_norm<kRowGroup>(job, 0); }

}  // namespace rt::kernels::RT_ISA
