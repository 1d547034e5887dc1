// Widens inputs and weights to int16, which a weight less its zero point needs anyway.
#include "kernels/arm/vector.h"

namespace rt::kernels::RT_ISA {
namespace {

/// The channels of one pass. Their sums take half of the registers.
constexpr size_t kWidth = kRegisters / 2;
constexpr size_t kVectors = kWidth / 8;

/// Sums kPixelStep pixels from `pixel` on, and kWidth channels from `channel` on.
RT_INLINE void sum_block(const Depthwise& tile, size_t pixel, size_t channel) {
  const int8_t* weights = static_cast<const int8_t*>(tile.weights) +
                          channel / kPanel * kPanel * tile.taps + channel % kPanel;
  const void* const* inputs = tile.inputs + pixel;
  int16x8_t zeros[kVectors];
  RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    zeros[i] = vld1q_s16(tile.weight_zeros + channel + 8 * i);
  }
  int32x4_t sums[kPixelStep][2 * kVectors] = {};
  for (size_t tap = 0; tap < tile.taps; ++tap, inputs += tile.pixels, weights += kPanel) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const int16x8_t w = subtract(vmovl_s8(vld1_s8(weights + 8 * i)), zeros[i]);
      RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
        const uint8_t* from = static_cast<const uint8_t*>(inputs[row]) + channel + 8 * i;
        const int16x8_t x = vreinterpretq_s16_u16(vmovl_u8(vld1_u8(from)));
        RT_UNROLL for (size_t half = 0; half < 2; ++half) {
          sums[row][2 * i + half] = add_word_product(sums[row][2 * i + half], half, w, x);
        }
      }
    }
  }
  const size_t width = tile.panels * kPanel;
  int32_t* to = static_cast<int32_t*>(tile.sums) + pixel * width + channel;
  RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
    RT_UNROLL for (size_t i = 0; i < 2 * kVectors; ++i) {
      vst1q_s32(to + row * width + 4 * i, sums[row][i]);
    }
  }
}

}  // namespace

void integer_depthwise(const Depthwise& tile) {
  // A copy, which no store can change.
  const Depthwise own = tile;
  for (size_t pixel = 0; pixel < own.pixels; pixel += kPixelStep) {
    for (size_t channel = 0; channel < own.panels * kPanel; channel += kWidth) {
      sum_block(own, pixel, channel);
    }
  }
}

}  // namespace rt::kernels::RT_ISA
