#include "kernels/helium/byte_kernels.h"

#include <arm_mve.h>

#include "kernels/helium/plan.h"

namespace rt::kernels::RT_ISA {
namespace {

/// The scales are moderate, so no value is denormal. The bounds keep the result in a uint8.
template <Binary kFunction>
void zip_bytes(const uint8_t* a, const uint8_t* b, uint8_t* y, size_t count,
               const ByteScale* scales, float least, float greatest) {
  const float inverse = 1 / scales[2].scale;
  const int32_t zero = scales[2].zero_point;
  const auto bound = [&](float value) RT_INLINE_LAMBDA {
    const int32x4_t whole = vcvtnq_s32_f32(vdupq_n_f32(value * inverse));
    return vminq_s32(vmaxq_s32(whole, vdupq_n_s32(-zero)), vdupq_n_s32(255 - zero));
  };
  __asm__ volatile(
      R"(
    wlstp.32 lr, %[count], 2f
  1:
    vldrb.u32 q0, [%[a]], #4
    vsub.i32 q0, q0, %[a_zero]
    vcvt.f32.s32 q0, q0
    vldrb.u32 q1, [%[b]], #4
    vmul.f32 q0, q0, %q[a_scale]
    vsub.i32 q1, q1, %[b_zero]
    vcvt.f32.s32 q1, q1
    vmul.f32 q1, q1, %q[b_scale]
    .if %c[adds]
      vadd.f32 q0, q0, q1
    .elseif %c[subtracts]
      vsub.f32 q0, q0, q1
    .else
      vmul.f32 q0, q0, q1
    .endif
    vmul.f32 q0, q0, %q[inverse]
    vcvtn.s32.f32 q0, q0
    vmax.s32 q0, q0, %q[low]
    vmin.s32 q0, q0, %q[high]
    vadd.i32 q0, q0, %[zero]
    vstrb.32 q0, [%[y]], #4
    letp lr, 1b
  2:)"
      : [a] "+&l"(a), [b] "+&l"(b), [y] "+&l"(y)
      : [count] "r"(count), [a_zero] "r"(scales[0].zero_point), [b_zero] "r"(scales[1].zero_point),
        [zero] "r"(zero), [a_scale] "w"(vdupq_n_f32(scales[0].scale)),
        [b_scale] "w"(vdupq_n_f32(scales[1].scale)), [inverse] "w"(vdupq_n_f32(inverse)),
        [low] "w"(bound(least)), [high] "w"(bound(greatest)),
        [adds] "n"(int{kFunction == Binary::Add}), [subtracts] "n"(int{kFunction == Binary::Sub})
      : "lr", "q0", "q1", "memory");
}

/// Computes the results `kWidth` channels at a time, by `total = step(total, tap, lanes)` and
/// `finish(to, total, lanes)`.
template <size_t kWidth>
RT_INLINE void fold_taps(const uint8_t* x, const Taps taps, uint8_t* y, auto start,
                         const auto& step, const auto& finish) {
  for (size_t o = 0; o < taps.outputs; ++o, x += taps.output_stride, y += taps.channels) {
    for (size_t c = 0; c < taps.channels; c += kWidth) {
      const size_t left = taps.channels - c;
      const mve_pred16_t lanes = kWidth == kQuad ? vctp32q(left) : vctp8q(left);
      auto total = start;
      for (size_t row = 0; row < taps.height; ++row) {
        const uint8_t* tap = x + row * taps.y_stride + c;
        for (size_t i = 0; i < taps.width; ++i, tap += taps.x_stride) {
          total = step(total, tap, lanes);
        }
      }
      finish(y + c, total, lanes);
    }
  }
}

}  // namespace

void apply_binary_to_bytes(Binary function, const uint8_t* a, const uint8_t* b, uint8_t* y,
                           size_t count, const ByteScale* scales, float low, float high) {
  static constexpr decltype(&zip_bytes<Binary::Add>) kZips[] = {
      zip_bytes<Binary::Add>, zip_bytes<Binary::Sub>, zip_bytes<Binary::Mul>};
  kZips[static_cast<size_t>(function)](a, b, y, count, scales, low, high);
}

/// A gather of bytes takes several cycles, but fewer than 16 scalar lookups.
void look_up_bytes(const uint8_t* x, const uint8_t* table, uint8_t* y, size_t count) {
  __asm__ volatile(R"(
    wlstp.8 lr, %[count], 2f
  1:
    vldrb.u8 q0, [%[x]], #16
    vldrb.u8 q1, [%[table], q0]
    vstrb.8 q1, [%[y]], #16
    letp lr, 1b
  2:)"
                   : [x] "+&r"(x), [y] "+&r"(y)
                   : [count] "r"(count), [table] "r"(table)
                   : "lr", "q0", "q1", "memory");
}

void reduce_byte_taps(Reduction reduction, const uint8_t* x, const Taps& taps, uint8_t* y) {
  // The least byte is the one with the greatest complement.
  const uint8x16_t flip = vdupq_n_u8(reduction == Reduction::Max ? 0 : 255);
  fold_taps<kVectorBytes>(
      x, taps, y, vdupq_n_u8(0),
      [=](uint8x16_t greatest, const uint8_t* tap, mve_pred16_t lanes)
          RT_INLINE_LAMBDA { return vmaxq_u8(greatest, veorq_u8(vldrbq_z_u8(tap, lanes), flip)); },
      [=](uint8_t* to, uint8x16_t greatest, mve_pred16_t lanes)
          RT_INLINE_LAMBDA { vstrbq_p_u8(to, veorq_u8(greatest, flip), lanes); });
}

/// The conversion saturates and makes 0 of a NaN. A denormal gives 0, whether it is flushed or not.
void average_byte_taps(const uint8_t* x, const Taps& taps, int32_t from_zero, float multiplier,
                       int32_t to_zero, uint8_t* y) {
  fold_taps<kQuad>(
      x, taps, y, vdupq_n_s32(-from_zero * static_cast<int32_t>(taps.height * taps.width)),
      [](int32x4_t sum, const uint8_t* tap, mve_pred16_t lanes) RT_INLINE_LAMBDA {
        return vaddq_s32(sum, vreinterpretq_s32_u32(vldrbq_z_u32(tap, lanes)));
      },
      [=](uint8_t* to, int32x4_t sum, mve_pred16_t lanes) RT_INLINE_LAMBDA {
        const int32x4_t whole = vcvtnq_s32_f32(vmulq_n_f32(vcvtq_f32_s32(sum), multiplier));
        const int32x4_t bytes =
            vminq_s32(vmaxq_s32(vqaddq_n_s32(whole, to_zero), vdupq_n_s32(0)), vdupq_n_s32(255));
        vstrbq_p_u32(to, vreinterpretq_u32_s32(bytes), lanes);
      });
}

}  // namespace rt::kernels::RT_ISA
