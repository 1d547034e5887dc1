// Quantizes short blocks four at a time, which share the folding of their lanes and the divisions.
// The general kernels spend as long on those as on a block's elements.
#include "kernels/arm/blocks.h"

#if defined(__aarch64__)
namespace rt::kernels::RT_ISA {
namespace blocks {
namespace {

constexpr size_t kBatch = 4;

/// The least and the greatest of 0 and a block's elements, in each lane. A NaN wins.
struct Range {
  RT_INLINE Range(const float* x, size_t length) {
    _Pragma("GCC unroll 4") for (size_t k = 0; k < length; k += kDepthStep) {
      float32x4_t v[4];
      RT_UNROLL for (size_t i = 0; i < 4; ++i) v[i] = vld1q_f32(x + k + 4 * i);
      low = vminq_f32(low, vminq_f32(vminq_f32(v[0], v[1]), vminq_f32(v[2], v[3])));
      high = vmaxq_f32(high, vmaxq_f32(vmaxq_f32(v[0], v[1]), vmaxq_f32(v[2], v[3])));
      pin(low);
      pin(high);
    }
  }
  float32x4_t low = {}, high = {};
};

/// The sum of a small float and 1.5 · 2^23 is rounded to an integer, which stands in its low bits.
RT_INLINE int16x8_t round_eight(const float* x, float32x4_t inverse) {
  const auto round = [=](const float* four) RT_INLINE_LAMBDA {
    const float32x4_t scaled = vmulq_f32(vld1q_f32(four), inverse);
    return vreinterpretq_s16_f32(vaddq_f32(scaled, vdupq_n_f32(0x1.8p23F)));
  };
  return vuzp1q_s16(round(x), round(x + 4));
}

RT_INLINE void write_bytes(const float* x, uint8_t* y, size_t length, float32x4_t inverse,
                           int16x8_t zero) {
  _Pragma("GCC unroll 4") for (size_t k = 0; k < length; k += kDepthStep) {
    const uint8x8_t left = vqmovun_s16(vaddq_s16(round_eight(x + k, inverse), zero));
    vst1q_u8(y + k, vqmovun_high_s16(left, vaddq_s16(round_eight(x + k + 8, inverse), zero)));
    pin(inverse);
  }
}

template <size_t kBlock>
size_t quantize(const BlockRun run) {
  const size_t length = kBlock != 0 ? kBlock : run.length;
  for (size_t first = 0; first < run.count; first += kBatch) {
    const size_t count = smaller(run.count - first, kBatch);
    const float* x = run.x + first * length;
    const auto range = [=](size_t i) RT_INLINE_LAMBDA {
      return Range(x + smaller(i, count - 1) * length, length);
    };
    const Range a = range(0), b = range(1), c = range(2), d = range(3);
    const float32x4_t below =
        vnegq_f32(vpminq_f32(vpminq_f32(a.low, b.low), vpminq_f32(c.low, d.low)));
    const float32x4_t above = vpmaxq_f32(vpmaxq_f32(a.high, b.high), vpmaxq_f32(c.high, d.high));

    const float32x4_t scales = run.symmetric ? vdivq_f32(vmaxq_f32(above, below), vdupq_n_f32(127))
                                             : vdivq_f32(vaddq_f32(above, below), vdupq_n_f32(255));
    if (!(vminvq_f32(scales) >= 0x1p-126F && vmaxvq_f32(scales) < __builtin_inff())) return first;
    const float32x4_t inverses = vdivq_f32(vdupq_n_f32(1), scales);
    // No quotient exceeds 255 by as much as a half.
    const int32x4_t zeros =
        run.symmetric ? vdupq_n_s32(128) : vcvtnq_s32_f32(vdivq_f32(below, scales));

    repeat<kBatch>([&]<size_t kIndex>() RT_INLINE_LAMBDA {
      if (kIndex >= count) return;
      run.scales[first + kIndex] = vgetq_lane_f32(scales, kIndex);
      run.zeros[first + kIndex] = vgetq_lane_s32(zeros, kIndex);
      write_bytes(x + kIndex * length, run.y + (first + kIndex) * length, length,
                  vdupq_laneq_f32(inverses, kIndex),
                  vdupq_laneq_s16(vreinterpretq_s16_s32(zeros), 2 * kIndex));
    });
  }
  return run.count;
}

}  // namespace
}  // namespace blocks

size_t quantize_blocks(const BlockRun& run) {
  if (run.length % kDepthStep != 0) return 0;
  return run.length == 64 ? blocks::quantize<64>(run) : blocks::quantize<0>(run);
}

}  // namespace rt::kernels::RT_ISA
#endif
