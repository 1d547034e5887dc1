// Requantization: from int32 sums to uint8 results. It is written over simd.h, so that a
// microkernel of any set can inline it as its epilogue, and the sums never leave the registers.
//
// It serves an output stage that passes can_requantize(), so no value is NaN or too large for an
// int32. Rounding is monotonic, so the clamp can then wait until the values are packed to uint8.
#pragma once

#include "kernels/generic/math.h"
#include "kernels/output_stage.h"

namespace rt::kernels::RT_ISA {

#if defined(__ARM_NEON) && !defined(RT_SCALAR_SET)
#define RT_NEON_SHORTCUTS
/// NEON's conversions between integers and floats take two to four times as long as an addition,
/// and its fused multiply-add overwrites the addend. So there it pays to test for work that can be
/// left out.
inline constexpr bool kTakesShortcuts = true;
#else
inline constexpr bool kTakesShortcuts = false;
#endif

/// Whether FastSilu and FastGelu are applied in registers. A NEON core may be in order, and is
/// better served by the bundles of a separate pass.
inline constexpr bool kFusesPolynomials = kLanes > 4;

/// An integer within 2^22 that is added to these gives the bits of its sum with kRounder.
/// Subtracting kRounder then converts it to a float.
inline constexpr int32_t kRounderBits = __builtin_bit_cast(int32_t, kRounder);

/// Bounds on the magnitudes of some channels' sums of at most `depth` products, and of their real
/// values without a residual.
struct Magnitudes {
  /// Up to these, kRounder converts a sum and an int16 holds a value. Both leave a margin for the
  /// rounding of the bounds.
  static constexpr float kSmallSum = 0x1.FFp21F, kSmallValue = 0x1.FFp14F;

  RT_INLINE Magnitudes(float depth, Ints offsets, Ints weight_zeros, Floats scales, Floats bias)
      : sum(fma(abs(to_float(weight_zeros)) + 128.0F, 255 * depth, abs(to_float(offsets)))),
        value(fma(sum, abs(scales), abs(bias))) {}

  Floats sum, value;
};

/// The part that is the same for all channels: from real values to uint8.
class Requantizer {
 public:
  RT_INLINE explicit Requantizer(const OutputStage& stage)
      : inverse_(inverse_of(stage)),
        zero_(static_cast<int16_t>(stage.result_zero)),
        low_(bound(stage.min)),
        high_(bound(stage.max)),
        only_clamps_(stage.only_clamps()),
        function_(stage.unary),
        has_zero_(stage.result_zero != 0),
        has_bounds_(stage.min * inverse_of(stage) > 0.25F - static_cast<float>(stage.result_zero) ||
                    stage.max * inverse_of(stage) <
                        254.75F - static_cast<float>(stage.result_zero)) {}

  /// The factor of a stage that has no gains. One that has them holds the result's scale in them.
  RT_INLINE static float inverse_of(const OutputStage& stage) { return 1 / stage.result_scale; }

  /// Applies the activation function and each vector's `factor(i)`. A caller may leave this out if
  /// the stage only_clamps().
  template <size_t kCount, class Factor>
  RT_INLINE void activate(Floats (&values)[kCount], const Factor& factor) const {
    if (only_clamps_) return;
    if (!kSmallBuild && function_ == Unary::HardSwish) {
      RT_UNROLL for (Floats& value : values) value = hard_swish(value);
    } else if (kFusesPolynomials && function_ != Unary::Identity) {
      // One vector's steps take so long that a core cannot look as far ahead as the next vector's.
      auto all = make_bundle<kCount>([&](size_t i) RT_INLINE_LAMBDA { return values[i]; });
      all = function_ == Unary::FastSilu ? fast_silu(all) : fast_gelu(all);
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) values[i] = all.parts[i];
    }
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) values[i] = values[i] * factor(i);
  }

  /// Rounds kPacked vectors, adds the zero point and clamps. The lanes are in the order of pack().
  RT_INLINE Bytes quantize(const Floats* values) const {
    Ints whole[kPacked];
    RT_UNROLL for (size_t i = 0; i < kPacked; ++i) whole[i] = round_roughly(values[i]);
    return min(max(pack(whole, zero_), low_), high_);
  }

  /// Does the same for many vectors. `small` tells that every value fits an int16.
  template <size_t kCount>
  RT_INLINE void quantize_all(const Floats (&values)[kCount * kPacked], [[maybe_unused]] bool small,
                              Bytes (&bytes)[kCount]) const {
#if defined(RT_NEON_SHORTCUTS)
    // One operation at a time, so that an in-order core need not wait for a result.
    Ints whole[kCount * kPacked];
    Shorts shorts[2 * kCount];
    if (small) {
      RT_UNROLL for (size_t i = 0; i < kCount * kPacked; ++i) whole[i] =
          bits_of(values[i] + kRounder);
      RT_UNROLL for (size_t i = 0; i < 2 * kCount; ++i) {
        shorts[i] = truncate(whole[2 * i], whole[2 * i + 1]);
      }
    } else {
      RT_UNROLL for (size_t i = 0; i < kCount * kPacked; ++i) whole[i] = round_roughly(values[i]);
      RT_UNROLL for (size_t i = 0; i < 2 * kCount; ++i) {
        shorts[i] = narrow(whole[2 * i], whole[2 * i + 1]);
      }
    }
    if (has_zero_) {
      RT_UNROLL for (Shorts& each : shorts) each = add_saturating(each, zero_);
    }
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) bytes[i] =
        narrow(shorts[2 * i], shorts[2 * i + 1]);
    if (has_bounds_) {
      RT_UNROLL for (Bytes& each : bytes) each = max(each, low_);
      RT_UNROLL for (Bytes& each : bytes) each = min(each, high_);
    }
#else
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) bytes[i] = quantize(values + i * kPacked);
#endif
  }

 private:
  /// Exact up to 2^22, and beyond that only as far from zero. ARMv7 cannot round in a conversion.
  RT_INLINE static Ints round_roughly(Floats value) {
#if defined(RT_NEON_SHORTCUTS) && defined(__arm__)
    return subtract_saturating(bits_of(value + kRounder), kRounderBits);
#else
    return round_to_int(value);
#endif
  }

  RT_INLINE Bytes bound(float value) const {
    Ints whole[kPacked];
    RT_UNROLL for (Ints& each : whole) each =
        round_to_int(clamp(inverse_ * value, -256.0F, 256.0F));
    return pack(whole, zero_);
  }

  Floats inverse_;
  Shorts zero_;
  Bytes low_, high_;
  bool only_clamps_;
  Unary function_;
  /// Whether there is a zero point to add, and whether the clamp does more than saturate.
  [[maybe_unused]] bool has_zero_, has_bounds_;
};

/// Writes `kVectors` vectors of a tile's columns, from the first row down. With `kPartial`, the
/// columns may end inside the last vector; a set without masks needs that to be its only one, and
/// not to be full. Unless `kGeneral`, the stage only_clamps().
template <size_t kVectors, bool kPartial = kHasMasks, bool kGeneral = false>
class Epilogue {
 public:
  RT_INLINE Epilogue(const Requantizer& requantizer, const OutputStage& stage, const SumTile& tile,
                     size_t column)
      : requantizer_(requantizer),
        residual_zero_(stage.residual_zero),
        residual_scale_(stage.residual_scale),
        input_sums_(tile.input_sums),
        residual_(static_cast<const uint8_t*>(stage.residual)),
        result_(static_cast<uint8_t*>(stage.result)),
        stride_(stage.channels),
        at_(tile.first_row * stage.channels + tile.first_column + column),
        columns_(smaller(tile.columns - column, kWidth)),
        has_bias_(stage.bias != nullptr) {
    const size_t first = tile.first_column + column;
    const auto take = [&]<class T>(auto& terms, const T* array, T neutral) RT_INLINE_LAMBDA {
      if (array == nullptr) {
        RT_UNROLL for (auto& each : terms) each = neutral;
      } else {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) terms[i] = load_vector_of(array + first, i);
      }
    };
    take(offsets, stage.offsets, int32_t{0});
    take(weight_zeros_, stage.weight_zeros, int32_t{0});
    take(scales_, stage.scales, 1.0F);
    take(bias_, stage.bias, 0.0F);
    if constexpr (kGeneral) take(gains_, stage.gains, Requantizer::inverse_of(stage));
  }

  /// Looks for the shortcuts that sums of at most `depth` products allow, for a stage that
  /// only_clamps(). It may change `offsets`.
  RT_INLINE void bound_sums(size_t depth) {
    if constexpr (kTakesShortcuts) {
      const Floats residual = residual_ != nullptr ? abs(residual_scale_) * 255.0F : 0.0F;
      Ints sum = 0;
      Ints value = 0;
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        const Magnitudes each(static_cast<float>(depth), offsets[i], weight_zeros_[i], scales_[i],
                              bias_[i]);
        // Of floats without a sign, the greater has the greater bits.
        sum = max(sum, bits_of(each.sum));
        value = max(value, bits_of(each.value));
      }
      small_sums_ = !any(from_bits(sum) > Magnitudes::kSmallSum);
      small_values_ = !any(from_bits(value) + residual > Magnitudes::kSmallValue);
      RT_UNROLL for (Ints& each : offsets) each = each + (small_sums_ ? kRounderBits : 0);
    }
  }

  /// Writes the next rows, from sums that started at `offsets`. `Sum` is Ints, or the register type
  /// that it wraps.
  template <size_t kRows, class Sum>
  RT_INLINE void write(const Sum (&sums)[kRows][kVectors]) {
    constexpr size_t kCount = kRows * kVectors;
    // Copies, because a store of uint8 might change anything for all that the compiler knows.
    const size_t stride = stride_;
    const size_t columns = kPartial ? columns_ : kWidth;
    const size_t first = at_;
    at_ += kRows * stride;

    Ints whole[kCount];
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) whole[i] = Ints(sums[i / kVectors][i % kVectors]);
    if (input_sums_ != nullptr) {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
        whole[i] = whole[i] - weight_zeros_[i % kVectors] * input_sums_[i / kVectors];
      }
      input_sums_ += kRows;
    }
    Floats values[kCount];
    if (kTakesShortcuts && small_sums_) {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) values[i] = from_bits(whole[i]) + -kRounder;
    } else {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) values[i] = to_float(whole[i]);
    }
    if (kTakesShortcuts && !has_bias_) {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) values[i] = values[i] * scales_[i % kVectors];
    } else {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
        values[i] = fma(values[i], scales_[i % kVectors], bias_[i % kVectors]);
      }
    }
    if (residual_ != nullptr) {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
        const Ints other = load_vector_of(residual_ + first + i / kVectors * stride, i % kVectors);
        values[i] = fma(to_float(other - residual_zero_), residual_scale_, values[i]);
      }
    }
    if constexpr (kGeneral) {
      requantizer_.activate(values,
                            [&](size_t i) RT_INLINE_LAMBDA { return gains_[i % kVectors]; });
    }

    // One vector of uint8 holds as many rows as fit.
    constexpr size_t kPacks = divide_up(kCount, kPacked);
    Floats padded[kPacks * kPacked];
    RT_UNROLL for (size_t i = 0; i < kPacks * kPacked; ++i) padded[i] =
        values[smaller(i, kCount - 1)];
    Bytes bytes[kPacks];
    requantizer_.quantize_all(padded, small_values_, bytes);
    uint8_t* to = result_ + first;
    RT_UNROLL for (size_t row = 0; row < kRows; ++row, to += stride) {
      store_slice<kWidth>(to, bytes[row * kVectors / kPacked], row % (kPacked / kVectors), columns);
    }
  }

  /// Writes all rows from sums in memory. With `kGeneral` it adds the offsets itself.
  template <size_t kRows = (kVectors == 4 ? 2 : kPacked)>
  RT_INLINE void write_all(const int32_t* from, size_t stride, size_t rows) {
    for (; rows >= kRows; rows -= kRows, from += kRows * stride) {
      Ints sums[kRows][kVectors];
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          sums[row][i] = load(from + row * stride + i * kLanes) + (kGeneral ? offsets[i] : 0);
        }
      }
      write(sums);
    }
    if constexpr (kRows > 1) write_all<1>(from, stride, rows);
  }

  Ints offsets[kVectors];

 private:
  static constexpr size_t kWidth = kVectors * kLanes;

  template <class T>
  RT_INLINE auto load_vector_of(const T* row, size_t i) const {
    if (kPartial && i + 1 == kVectors) return load_part(row + i * kLanes, columns_ - i * kLanes);
    return load(row + i * kLanes);
  }

  Requantizer requantizer_;
  Ints weight_zeros_[kVectors], residual_zero_;
  Floats scales_[kVectors], bias_[kVectors], gains_[kGeneral ? kVectors : 1], residual_scale_;
  const int32_t* input_sums_;
  const uint8_t* residual_;
  uint8_t* result_;
  size_t stride_, at_, columns_;
  bool has_bias_, small_sums_ = false, small_values_ = false;
};

}  // namespace rt::kernels::RT_ISA
