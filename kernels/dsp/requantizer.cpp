#include "kernels/dsp/requantizer.h"

#include "kernels/dsp/words.h"
#include "kernels/generic/own_stage.h"

namespace rt::kernels::RT_ISA {
namespace {

using Four = float[kWord];

RT_INLINE void copy_four(const float* from, Four& to) {
  RT_UNROLL for (size_t i = 0; i < kWord; ++i) to[i] = from[i];
}

// The next two are assembly, to load the sums at once and to keep each result apart from its use,
// for which the FPU would wait.

/// Adds float(sum) · scale to each value, with one rounding for the two.
RT_INLINE void add_scaled(const int32_t* sums, const Four& scales, Four& values) {
  __asm__(R"(
    vldm %[sums], {s0-s3}
    .irp value, s0, s1, s2, s3
      vcvt.f32.s32 \value, \value
    .endr
    vfma.f32 %0, s0, %[a]
    vfma.f32 %1, s1, %[b]
    vfma.f32 %2, s2, %[c]
    vfma.f32 %3, s3, %[d])"
          : "+&t"(values[0]), "+&t"(values[1]), "+&t"(values[2]), "+&t"(values[3])
          : [sums] "r"(sums), [a] "t"(scales[0]), [b] "t"(scales[1]), [c] "t"(scales[2]),
            [d] "t"(scales[3])
          : "s0", "s1", "s2", "s3", "memory");
}

/// Takes four sums all the way to bytes, for a stage that only scales them.
template <bool kHasZero>
RT_INLINE void scale_four(const int32_t* sums, const Four& scales, int32_t zero, uint8_t* to) {
  int32_t whole[kWord];
  __asm__(R"(
    vldm %[sums], {s0-s3}
    .irp value, s0, s1, s2, s3
      vcvt.f32.s32 \value, \value
    .endr
    vmul.f32 s0, s0, %[a]
    vmul.f32 s1, s1, %[b]
    vmul.f32 s2, s2, %[c]
    vmul.f32 s3, s3, %[d]
    .irp value, s0, s1, s2, s3
      vcvtr.s32.f32 \value, \value
    .endr
    vmov %0, %1, s0, s1
    vmov %2, %3, s2, s3)"
          : "=r"(whole[0]), "=r"(whole[1]), "=r"(whole[2]), "=r"(whole[3])
          : [sums] "r"(sums), [a] "t"(scales[0]), [b] "t"(scales[1]), [c] "t"(scales[2]),
            [d] "t"(scales[3])
          : "s0", "s1", "s2", "s3", "memory");
  RT_UNROLL for (size_t i = 0; i < kWord; ++i) {
    to[i] = static_cast<uint8_t>(__usat(kHasZero ? __qadd(whole[i], zero) : whole[i], 8));
  }
}

template <bool kHasZero>
RT_INLINE void scale_columns(const OutputStage& stage, const SumColumns& columns) {
  Four scales;
  copy_four(stage.scales + columns.first_channel, scales);
  const int32_t zero = stage.result_zero;
  const size_t step = columns.step;
  const size_t stride = columns.stride;
  const int32_t* sums = columns.sums;
  uint8_t* to = static_cast<uint8_t*>(stage.result) + columns.at;
  for (size_t rows = columns.rows; rows > 0; --rows, sums += step, to += stride) {
    scale_four<kHasZero>(sums, scales, zero, to);
  }
}

/// Of each byte. usub8 sets the flags by which sel chooses.
RT_INLINE int32_t clamp_bytes(int32_t bytes, int32_t low, int32_t high) {
  int32_t unused = 0;
  __asm__(R"(
    usub8 %1, %0, %2
    sel %0, %0, %2
    usub8 %1, %0, %3
    sel %0, %3, %0)"
          : "+&r"(bytes), "=&r"(unused)
          : "r"(low), "r"(high)
          : "cc");
  return bytes;
}

}  // namespace

[[gnu::cold]] Requantizer::Requantizer(const OutputStage& stage)
    : stage_(stage),
      inverse_(1 / stage.result_scale),
      low_(repeated(to_byte(stage.min * inverse_, stage.result_zero))),
      high_(repeated(to_byte(stage.max * inverse_, stage.result_zero))),
      finite_(stays_finite(stage, inverse_)),
      only_scales_(finite_ && stage.only_clamps() && low_ == 0 && high_ == -1 &&
                   stage.bias == nullptr && stage.residual == nullptr) {}

const int32_t* Requantizer::start(size_t first_channel, size_t channels, int32_t* room) const {
  const int32_t* offsets = stage_.offsets;
  if (offsets != nullptr && channels % kWord == 0) return offsets + first_channel;
  for (size_t i = 0; i < round_up(channels, kWord); ++i) {
    room[i] = offsets != nullptr && i < channels ? offsets[first_channel + i] : 0;
  }
  return room;
}

void Requantizer::write(const SumColumns& columns) const {
  if (only_scales_ && columns.channels == kWord) {
    // After a ReLU there is no zero point to add.
    if (stage_.result_zero == 0) return scale_columns<false>(stage_, columns);
    return scale_columns<true>(stage_, columns);
  }
  if (finite_ && columns.channels == kWord) return write_with_all_terms(columns);
  write_one_by_one(stage_, columns);
}

void Requantizer::write_row(const SumColumns& row) const {
  size_t done = 0;
  if (only_scales_) {
    const float* from = stage_.scales + row.first_channel;
    const int32_t zero = stage_.result_zero;
    const int32_t* sums = row.sums;
    uint8_t* to = static_cast<uint8_t*>(stage_.result) + row.at;
    done = row.channels / kWord * kWord;
    for (const float* end = from + done; from != end; from += kWord, sums += kWord, to += kWord) {
      scale_four<true>(sums, {from[0], from[1], from[2], from[3]}, zero, to);
    }
  }
  for (; done < row.channels; done += kWord) {
    write({.sums = row.sums + done,
           .rows = 1,
           .first_channel = row.first_channel + done,
           .channels = smaller(kWord, row.channels - done),
           .at = row.at + done});
  }
}

[[gnu::noinline]] void Requantizer::write_with_all_terms(const SumColumns& columns) const {
  static constexpr float kNoBias[kWord] = {};
  const size_t channel = columns.first_channel;
  Four scales;
  copy_four(stage_.scales + channel, scales);
  Four bias;
  copy_four(stage_.bias != nullptr ? stage_.bias + channel : kNoBias, bias);
  const auto* residual = static_cast<const uint8_t*>(stage_.residual);
  auto* result = static_cast<uint8_t*>(stage_.result);
  // Copies, because a store of uint8 might change anything for all that the compiler knows.
  const bool activates = !stage_.only_clamps();
  const int32_t zero = stage_.result_zero;
  const int32_t residual_zero = stage_.residual_zero;
  const float residual_scale = stage_.residual_scale;
  const size_t step = columns.step;
  const size_t stride = columns.stride;
  const int32_t* sums = columns.sums;
  for (size_t rows = columns.rows, at = columns.at; rows > 0; --rows, sums += step, at += stride) {
    Four values;
    copy_four(bias, values);
    add_scaled(sums, scales, values);
    if (residual != nullptr) {
      RT_UNROLL for (size_t i = 0; i < kWord; ++i) {
        const Ints other = load(residual + at + i) - residual_zero;
        values[i] = fma(to_float(other), residual_scale, values[i]).raw;
      }
    }
    if (activates) {
      if (stage_.unary == Unary::HardSwish) {
        RT_UNROLL for (float& value : values) value = apply_hard_swish(value);
      }
      for (size_t i = 0; stage_.gains != nullptr && i < kWord; ++i) {
        values[i] *= stage_.gains[channel + i];
      }
      RT_UNROLL for (float& value : values) value *= inverse_;
    }
    uint32_t word = 0;
    RT_UNROLL for (size_t i = 0; i < kWord; ++i) {
      word |= __usat(__qadd(round_to_int(values[i]).raw, zero), 8) << 8 * i;
    }
    store_word(result + at, clamp_bytes(static_cast<int32_t>(word), low_, high_));
  }
}

}  // namespace rt::kernels::RT_ISA
