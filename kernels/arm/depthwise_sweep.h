// What the kernels share that multiply the packed cells of a depthwise convolution.
#pragma once

#include "kernels/arm/depthwise_forms.h"
#include "kernels/generic/requantize.h"

namespace rt::kernels::RT_ISA {

/// What a Requantizer does to values that it has rounded.
struct Clamp {
  RT_INLINE Clamp(const Requantizer& requantizer, int32_t zero_point)
      : zero(vdupq_n_s16(static_cast<int16_t>(zero_point))),
        low(limit(requantizer, -0x1p16F)),
        high(limit(requantizer, 0x1p16F)),
        saturates(zero_point == 0 && low[0] == 0 && high[0] == UINT8_MAX) {}

  int16x8_t zero;
  uint8x8_t low, high;
  /// Whether it only saturates.
  bool saturates;

 private:
  RT_INLINE static uint8x8_t limit(const Requantizer& requantizer, float far) {
    const Floats values[] = {far, far, far, far};
    return vget_low_u8(requantizer.quantize(values).raw);
  }
};

/// One group of channels of a tile.
struct Sweep {
  const Cell* cells;
  size_t row_stride;
  const GroupTerms* terms;
  const WindowAxis* y;
  size_t lines, pixels;
  /// Null if the sums themselves are wanted.
  const Requantizer* requantizer;
  const Clamp* clamp;
  bool has_bias;
  /// Where the results or the sums go. The steps are in bytes.
  uint8_t* target;
  size_t line_step, pixel_step;
};

/// For AArch64, and a window whose strides are equal.
template <class Form, size_t kStride>
void sweep_3x3(const Sweep& sweep);

/// Loads spare the vector pipes, and the registers, that copies would take.
template <size_t kPixels>
RT_INLINE void start_sums(const GroupTerms& terms, int32x4_t (&sums)[kPixels][2]) {
  RT_UNROLL for (size_t i = 0; i < 2 * kPixels; ++i) {
    sums[i / 2][i % 2] = vreinterpretq_s32_s8(load_in_order(terms.start + i % 2));
  }
}

RT_INLINE void store_sums(uint8_t* to, const int32x4_t (&sums)[2]) {
  RT_UNROLL for (size_t i = 0; i < 2; ++i)
      vst1q_s32(reinterpret_cast<int32_t*>(to) + i * kLanes, sums[i]);
}

}  // namespace rt::kernels::RT_ISA
