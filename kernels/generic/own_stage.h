// What the output stages of the own routes of own_route.h share. It is all scalar arithmetic.
#pragma once

#define RT_SCALAR_SET
#include "kernels/generic/math.h"
#include "kernels/own_route.h"

namespace rt::kernels::RT_ISA {

/// Whether all lie below 2^65, which is when the top two bits of their exponents are not both set.
/// No product of one with an int32 overflows then, nor does a sum of a few such products.
[[gnu::noinline]] inline bool are_moderate(const float* values, size_t count) {
  uint32_t both = 0;
  const auto take = [&](size_t i) RT_INLINE_LAMBDA {
    uint32_t bits = 0;
    __builtin_memcpy(&bits, values + i, sizeof(bits));
    both |= bits & bits << 1;
  };
  if (values == nullptr) return true;
  for (; count >= 4; count -= 4, values += 4) {
    RT_UNROLL for (size_t i = 0; i < 4; ++i) take(i);
  }
  while (count-- > 0) take(count);
  return (both & 1U << 30) == 0;
}

/// Whether there are scales, and no value can be infinite or NaN. Rounding is monotonic and the
/// FPU's conversion saturates, so the clamp can then wait until the values are integers. `inverse`
/// is that of the result's scale.
RT_INLINE bool stays_finite(const OutputStage& stage, float inverse) {
  return inverse > 0 && inverse < kInfinity && stage.min <= stage.max && stage.scales != nullptr &&
         are_moderate(stage.scales, stage.channels) && are_moderate(stage.bias, stage.channels) &&
         are_moderate(stage.gains, stage.channels) && stage.clamps_last() &&
         (stage.residual == nullptr || are_moderate(&stage.residual_scale, 1));
}

[[gnu::noinline]] inline uint8_t to_byte(float scaled, int32_t zero) {
  uint8_t byte = 0;
  store(&byte, quantize(scaled, zero));
  return byte;
}

[[gnu::noinline]] inline float apply_hard_swish(float x) { return hard_swish(Floats(x)).raw; }

/// The formula as it stands, for any values. The sums have the terms of the offsets and the zero
/// points in them.
[[gnu::noinline, gnu::cold]] inline void write_one_by_one(const OutputStage& stage,
                                                          const SumColumns& columns) {
  const float inverse = 1 / stage.result_scale;
  const auto* residual = static_cast<const uint8_t*>(stage.residual);
  FiniteCheck finite;
  for (size_t index = 0; index < columns.rows * columns.channels; ++index) {
    const size_t row = index / columns.channels;
    const size_t i = index % columns.channels;
    const size_t channel = columns.first_channel + i;
    const size_t at = columns.at + row * columns.stride + i;
    const Ints sum = columns.sums[row * columns.step + i];
    Floats value = fma(to_float(sum), load_or(stage.scales, channel, 1, 1.0F),
                       load_or(stage.bias, channel, 1, 0.0F));
    if (residual != nullptr) {
      const Ints other = load(residual + at) - stage.residual_zero;
      value = fma(to_float(other), stage.residual_scale, value);
    }
    if (stage.unary == Unary::HardSwish) value = apply_hard_swish(value.raw);
    finite.add(value);
    value = clamp(value, stage.min, stage.max) * load_or(stage.gains, channel, 1, 1.0F);
    static_cast<uint8_t*>(stage.result)[at] = to_byte((value * inverse).raw, stage.result_zero);
  }
  if (!finite.passed()) stage.non_finite.raise();
}

}  // namespace rt::kernels::RT_ISA
