#include "kernels/helium/requantizer.h"

#include <arm_mve.h>

#include "kernels/generic/own_stage.h"
#include "kernels/helium/gemm.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Whether each is zero or at least 2^-63.
[[gnu::noinline]] bool none_is_tiny(const float* values, size_t count) {
  for (size_t i = 0; values != nullptr && i < count; ++i) {
    const uint32_t magnitude = __builtin_bit_cast(uint32_t, values[i]) << 1;
    if (magnitude != 0 && magnitude < 64U << 24) return false;
  }
  return true;
}

/// Helium flushes denormals to zero, and even one could decide how a fused multiply-add rounds a
/// tie. If no term is tiny, each sum is zero or normal. Only a product with a gain or with the
/// inverse can then be denormal, and that rounds to 0 either way.
bool ignores_denormals(const OutputStage& stage, float inverse) {
  return none_is_tiny(stage.scales, stage.channels) && none_is_tiny(stage.bias, stage.channels) &&
         none_is_tiny(stage.gains, stage.channels) && none_is_tiny(&inverse, 1) &&
         are_moderate(&inverse, 1) &&
         (stage.residual == nullptr || none_is_tiny(&stage.residual_scale, 1));
}

/// As hard_swish(), for finite values.
RT_INLINE float32x4_t hard_swish_of(float32x4_t x) {
  const float32x4_t gate =
      vminnmq_f32(vmaxnmq_f32(vaddq_n_f32(x, 3), vdupq_n_f32(0)), vdupq_n_f32(6));
  return vmulq_f32(vmaxnmq_f32(x, vdupq_n_f32(-3)), vmulq_n_f32(gate, 1.0F / 6));
}

}  // namespace

[[gnu::cold]] Requantizer::Requantizer(const OutputStage& stage)
    : stage_(stage),
      inverse_(1 / stage.result_scale),
      low_(to_byte(stage.min * inverse_, stage.result_zero) - stage.result_zero),
      high_(to_byte(stage.max * inverse_, stage.result_zero) - stage.result_zero) {
  const bool finite = stays_finite(stage, inverse_);
  // Here a denormal scale or product gives 0, whether it is flushed or not.
  only_scales_ =
      finite && stage.only_clamps() && stage.bias == nullptr && stage.residual == nullptr;
  in_vectors_ = only_scales_ || (finite && ignores_denormals(stage, inverse_));
}

/// Takes the whole quads of channels. With kRelu the zero point and the lower bound are 0, so the
/// conversion to unsigned integers is half of the clamp.
template <bool kCorrects, bool kRelu>
[[gnu::noinline]] void Requantizer::scale(const SumColumns& columns,
                                          const int32_t* input_sums) const {
  const int32x4_t low = vdupq_n_s32(low_), high = vdupq_n_s32(high_);
  for (size_t n = 0; n + kQuad <= columns.channels; n += kQuad) {
    const size_t channel = columns.first_channel + n;
    const float32x4_t scales = vldrwq_f32(stage_.scales + channel);
    int32x4_t offsets = vdupq_n_s32(0), factors = vdupq_n_s32(-kWeightShift);
    if (stage_.offsets != nullptr) offsets = vldrwq_s32(stage_.offsets + channel);
    if (kCorrects && stage_.weight_zeros != nullptr) {
      factors = vsubq_s32(factors, vldrwq_s32(stage_.weight_zeros + channel));
    }
    const int32_t* sums = columns.sums + n;
    const int32_t* input_sum = input_sums;
    uint8_t* to = static_cast<uint8_t*>(stage_.result) + columns.at + n;
    int32_t loaded = 0;
    __asm__ volatile(
        R"(
      dls lr, %[rows]
    1:
      vldrw.u32 q0, [%[sums]], #%c[step]
      vadd.i32 q0, q0, %q[offsets]
      .if %c[corrects]
        ldr %[loaded], [%[input_sum]], #4
        vmla.s32 q0, %q[factors], %[loaded]
      .endif
      vcvt.f32.s32 q0, q0
      vmul.f32 q0, q0, %q[scales]
      .if %c[relu]
        vcvtn.u32.f32 q0, q0
        vmin.u32 q0, q0, %q[high]
      .else
        vcvtn.s32.f32 q0, q0
        vmax.s32 q0, q0, %q[low]
        vmin.s32 q0, q0, %q[high]
        vadd.i32 q0, q0, %[zero]
      .endif
      vstrb.32 q0, [%[to]]
      add %[to], %[stride]
      le lr, 1b)"
        : [sums] "+&r"(sums), [input_sum] "+&r"(input_sum), [to] "+&l"(to), [loaded] "=&r"(loaded)
        : [rows] "r"(columns.rows), [stride] "r"(columns.stride), [zero] "r"(stage_.result_zero),
          [offsets] "w"(offsets), [factors] "w"(factors), [scales] "w"(scales), [low] "w"(low),
          [high] "w"(high), [corrects] "n"(int{kCorrects}), [relu] "n"(int{kRelu}),
          [step] "n"((kCorrects ? kQuad : kOctet) * sizeof(int32_t))
        : "lr", "q0", "memory");
  }
}

/// For any number of channels of a single row, with offsets and without the weights' zero points.
void Requantizer::scale_row(const SumColumns& row, int32_t input_sum) const {
  const int32_t* sums = row.sums;
  const int32_t* offsets = stage_.offsets + row.first_channel;
  const float* scales = stage_.scales + row.first_channel;
  uint8_t* to = static_cast<uint8_t*>(stage_.result) + row.at;
  __asm__ volatile(
      R"(
    dlstp.32 lr, %[channels]
  1:
    vldrw.u32 q0, [%[sums]], #16
    vsub.i32 q0, q0, %[shift]
    vldrw.u32 q1, [%[offsets]], #16
    vadd.i32 q0, q0, q1
    vcvt.f32.s32 q0, q0
    vldrw.u32 q1, [%[scales]], #16
    vmul.f32 q0, q0, q1
    vcvtn.s32.f32 q0, q0
    vmax.s32 q0, q0, %q[low]
    vmin.s32 q0, q0, %q[high]
    vadd.i32 q0, q0, %[zero]
    vstrb.32 q0, [%[to]], #4
    letp lr, 1b)"
      : [sums] "+&r"(sums), [offsets] "+&r"(offsets), [scales] "+&r"(scales), [to] "+&l"(to)
      : [channels] "r"(row.channels), [shift] "r"(kWeightShift * input_sum),
        [zero] "r"(stage_.result_zero), [low] "w"(vdupq_n_s32(low_)), [high] "w"(vdupq_n_s32(high_))
      : "lr", "q0", "q1", "memory");
}

void Requantizer::write(const SumColumns& columns, const int32_t* input_sums) const {
  size_t done = 0;
  if (only_scales_) {
    if (columns.rows == 1 && input_sums != nullptr && stage_.offsets != nullptr &&
        stage_.weight_zeros == nullptr) {
      return scale_row(columns, *input_sums);
    }
    const bool relu = stage_.result_zero == 0 && low_ == 0;
    if (input_sums != nullptr) {
      relu ? scale<true, true>(columns, input_sums) : scale<true, false>(columns, input_sums);
    } else {
      relu ? scale<false, true>(columns, nullptr) : scale<false, false>(columns, nullptr);
    }
    done = columns.channels / kQuad * kQuad;
  }
  for (; done < columns.channels; done += kQuad) {
    SumColumns quad = columns;
    quad.sums += done;
    quad.first_channel += done;
    quad.channels = smaller(kQuad, columns.channels - done);
    quad.at += done;
    write_with_all_terms(quad, input_sums);
  }
}

[[gnu::noinline]] void Requantizer::write_with_all_terms(const SumColumns& quad,
                                                         const int32_t* input_sums) const {
  const mve_pred16_t lanes = vctp32q(quad.channels);
  const auto integers = [&](const int32_t* array) RT_INLINE_LAMBDA {
    return array != nullptr ? vldrwq_z_s32(array + quad.first_channel, lanes) : vdupq_n_s32(0);
  };
  const auto floats = [&](const float* array, float neutral) RT_INLINE_LAMBDA {
    return array != nullptr ? vldrwq_z_f32(array + quad.first_channel, lanes)
                            : vdupq_n_f32(neutral);
  };
  const size_t step = quad.step, stride = quad.stride;
  int32_t* const end = quad.sums + quad.rows * step;

  const int32x4_t offsets = integers(stage_.offsets);
  const int32x4_t factors = vsubq_s32(vdupq_n_s32(-kWeightShift), integers(stage_.weight_zeros));
  for (int32_t* sums = quad.sums; sums != end; sums += step) {
    int32x4_t sum = vaddq_s32(vldrwq_s32(sums), offsets);
    if (input_sums != nullptr) sum = vmlaq_n_s32(sum, factors, *input_sums++);
    vstrwq_s32(sums, sum);
  }
  if (!in_vectors_) return write_one_by_one(stage_, quad);

  // Copies, because a store of uint8 might change anything for all that the compiler knows.
  const float32x4_t scales = floats(stage_.scales, 1), bias = floats(stage_.bias, 0);
  const float32x4_t gains = floats(stage_.gains, 1);
  const int32x4_t low = vdupq_n_s32(low_), high = vdupq_n_s32(high_);
  const auto* residual = static_cast<const uint8_t*>(stage_.residual);
  auto* result = static_cast<uint8_t*>(stage_.result);
  const bool activates = !stage_.only_clamps(), swishes = stage_.unary == Unary::HardSwish;
  const int32_t zero = stage_.result_zero, residual_zero = stage_.residual_zero;
  const float residual_scale = stage_.residual_scale, inverse = inverse_;
  size_t at = quad.at;
  for (const int32_t* sums = quad.sums; sums != end; sums += step, at += stride) {
    float32x4_t values = vfmaq_f32(bias, vcvtq_f32_s32(vldrwq_s32(sums)), scales);
    if (residual != nullptr) {
      const int32x4_t other = vreinterpretq_s32_u32(vldrbq_z_u32(residual + at, lanes));
      values =
          vfmaq_n_f32(values, vcvtq_f32_s32(vsubq_n_s32(other, residual_zero)), residual_scale);
    }
    if (activates) {
      if (swishes) values = hard_swish_of(values);
      values = vmulq_n_f32(vmulq_f32(values, gains), inverse);
    }
    const int32x4_t whole = vminq_s32(vmaxq_s32(vcvtnq_s32_f32(values), low), high);
    vstrbq_p_u32(result + at, vreinterpretq_u32_s32(vaddq_n_s32(whole, zero)), lanes);
  }
}

}  // namespace rt::kernels::RT_ISA
