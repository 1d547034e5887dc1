#include "kernels/generic/fold.h"
#include "kernels/generic/math.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Each pass over a row ends in a long chain of dependent steps. Making the pass over several rows
/// before the next one lets those chains overlap.
constexpr size_t kRowGroup = 4;

/// Writes x * scale + mask, and returns what to subtract from that.
RT_INLINE float write_scores(const SoftmaxRows& job, size_t row) {
  const float* x = job.x + row * job.stride;
  float* y = job.y + row * job.stride;
  const float* mask = job.mask != nullptr ? job.mask + row * job.mask_stride : nullptr;
  const Floats scale = job.scale;
  const float top = fold<GreatestNumber>(job.count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    Floats score = load(x + i, lanes) * scale;
    if (mask != nullptr) score = score + load(mask + i, lanes);
    store(y + i, score, lanes);
    return score;
  });
  return job.zero_masked_rows && top == -kInfinity ? 0 : top;
}

/// Replaces the scores by their exponentials, or for a logarithm only subtracts `top`.
template <bool kLogarithm>
RT_INLINE float sum_exponentials(float* y, size_t count, Floats top) {
  return fold<Sum>(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Floats shifted = load(y + i, lanes) - top;
    const Floats weight = exp_of_negative(shifted);
    store(y + i, kLogarithm ? shifted : weight, lanes);
    return weight;
  });
}

/// The logarithm of `sum`, which adds up the exponentials of `shifted`. Near 1, that sum has lost
/// the small terms, which are all there is to the result.
Floats log_of_sum(const float* shifted, size_t count, float sum) {
  if (!(sum < 1.0625F)) return log(sum);
  const float rest = fold<Sum>(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Floats v = load(shifted + i, lanes);
    return select(v == 0.0F, 0.0F, exp_of_negative(v));
  });
  const float kept = (1 + rest) - 1;
  return kept == 0 ? Floats(rest) : log(1 + rest) * (rest / kept);
}

template <bool kLogarithm>
void softmax(const SoftmaxRows& job) {
  for (size_t first = 0; first < job.rows; first += kRowGroup) {
    const size_t rows = smaller(job.rows - first, kRowGroup);
    float tops[kRowGroup];
    float sums[kRowGroup];
    for (size_t r = 0; r < rows; ++r) tops[r] = write_scores(job, first + r);
    for (size_t r = 0; r < rows; ++r) {
      sums[r] = sum_exponentials<kLogarithm>(job.y + (first + r) * job.stride, job.count, tops[r]);
    }
    for (size_t r = 0; r < rows; ++r) {
      float* y = job.y + (first + r) * job.stride;
      // Only a masked row sums to 0.
      const float sum = sums[r] == 0 ? 1 : sums[r];
      const Floats change = kLogarithm ? log_of_sum(y, job.count, sum) : 1 / sum;
      for_each_vector(job.count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
        const Floats v = load(y + i, lanes);
        store(y + i, kLogarithm ? v - change : v * change, lanes);
      });
    }
  }
}

RT_INLINE float sum_squares(const float* x, size_t count, Floats mean) {
  return fold_steps<Sum>(count, [=](Floats sum, size_t i, size_t lanes) RT_INLINE_LAMBDA {
    const Floats deviation = load(x + i, lanes) - mean;
    return fma(deviation, deviation, sum);
  });
}

}  // namespace

void softmax_rows(const SoftmaxRows& job) { (job.logarithm ? softmax<true> : softmax<false>)(job); }

void layer_norm_rows(const LayerNormRows& job) {
  const size_t count = job.count;
  const auto length = static_cast<float>(count);
  const float* gain = job.gain;
  const float* bias = job.bias;
  for (size_t first = 0; first < job.rows; first += kRowGroup) {
    const size_t rows = smaller(job.rows - first, kRowGroup);
    const float* x = job.x + first * count;
    float* y = job.y + first * count;
    float means[kRowGroup] = {};
    float factors[kRowGroup];
    for (size_t r = 0; job.centered && r < rows; ++r) {
      means[r] = fold_row<Sum>(x + r * count, count) / length;
    }
    for (size_t r = 0; r < rows; ++r) {
      const float variance = sum_squares(x + r * count, count, means[r]) / length;
      factors[r] = 1 / __builtin_sqrtf(variance + job.epsilon);
    }
    for (size_t r = 0; r < rows; ++r, x += count, y += count) {
      const Floats mean = means[r];
      const Floats factor = factors[r];
      for_each_vector(count, [=](size_t i, size_t lanes) RT_INLINE_LAMBDA {
        const Floats normal = (load(x + i, lanes) - mean) * factor;
        store(y + i,
              fma(normal, gain != nullptr ? load(gain + i, lanes) : 1.0F,
                  bias != nullptr ? load(bias + i, lanes) : -0.0F),
              lanes);
      });
    }
  }
}

}  // namespace rt::kernels::RT_ISA
