// Requantization: from int32 sums to uint8 results. It is written over simd.h, so that a
// microkernel of any set can inline it as its epilogue, and the sums never leave the registers.
//
// It serves an output stage that passes can_requantize(), so no value is NaN or too large for an
// int32. Rounding is monotonic, so the clamp can then wait until the values are packed to uint8.
#pragma once

#include "kernels/generic/math.h"
#include "kernels/output_stage.h"

namespace rt::kernels::RT_ISA {

/// The part that is the same for all channels: from real values to uint8.
class Requantizer {
 public:
  RT_INLINE explicit Requantizer(const OutputStage& stage)
      : inverse_(1 / stage.result_scale),
        zero_(static_cast<int16_t>(stage.result_zero)),
        low_(bound(stage.min)),
        high_(bound(stage.max)),
        only_clamps_(stage.only_clamps()),
        hard_swish_(!kSmallBuild && stage.unary == Unary::HardSwish) {}

  /// Applies the activation function and the result's scale. A caller may leave this out if the
  /// stage only_clamps().
  template <size_t kCount>
  RT_INLINE void activate(Floats (&values)[kCount]) const {
    if (only_clamps_) return;
    if (hard_swish_) {
      RT_UNROLL for (Floats& value : values) value = hard_swish(value);
    }
    RT_UNROLL for (Floats& value : values) value = value * inverse_;
  }

  /// Rounds, adds the zero point and clamps. The lanes are in the order of pack().
  RT_INLINE Bytes quantize(const Floats (&values)[kPacked]) const {
    Ints whole[kPacked];
    RT_UNROLL for (size_t i = 0; i < kPacked; ++i) whole[i] = round_to_int(values[i]);
    return min(max(pack(whole, zero_), low_), high_);
  }

 private:
  RT_INLINE Bytes bound(float value) const {
    Ints whole[kPacked];
    RT_UNROLL for (Ints& each : whole) each =
        round_to_int(clamp(inverse_ * value, -256.0F, 256.0F));
    return pack(whole, zero_);
  }

  Floats inverse_;
  Shorts zero_;
  Bytes low_, high_;
  bool only_clamps_, hard_swish_;
};

/// Writes `kVectors` vectors of a tile's columns, from the first row down. With `kPartial`, the
/// columns may end inside the last vector; a set without masks needs that to be its only one, and
/// not to be full.
template <size_t kVectors, bool kPartial = kHasMasks>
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
        columns_(smaller(tile.columns - column, kWidth)) {
    const size_t first = tile.first_column + column;
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const auto terms = [&]<class T>(const T* array, T neutral) RT_INLINE_LAMBDA {
        return array != nullptr ? load_vector_of(array + first, i) : neutral;
      };
      offsets[i] = terms(stage.offsets, int32_t{0});
      weight_zeros_[i] = terms(stage.weight_zeros, int32_t{0});
      scales_[i] = terms(stage.scales, 1.0F);
      bias_[i] = terms(stage.bias, 0.0F);
    }
  }

  /// Writes the next rows, from sums that started at `offsets`. Unless `kGeneral`, the stage
  /// only_clamps(). `Sum` is Ints, or the register type that it wraps.
  template <bool kGeneral = false, size_t kRows, class Sum>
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
    RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
      values[i] = fma(to_float(whole[i]), scales_[i % kVectors], bias_[i % kVectors]);
    }
    if (residual_ != nullptr) {
      RT_UNROLL for (size_t i = 0; i < kCount; ++i) {
        const Ints other = load_vector_of(residual_ + first + i / kVectors * stride, i % kVectors);
        values[i] = fma(to_float(other - residual_zero_), residual_scale_, values[i]);
      }
    }
    if constexpr (kGeneral) requantizer_.activate(values);

    // One vector of uint8 holds as many rows as fit.
    uint8_t* to = result_ + first;
    RT_UNROLL for (size_t done = 0; done < kCount; done += kPacked) {
      Floats parts[kPacked];
      RT_UNROLL for (size_t i = 0; i < kPacked; ++i) parts[i] =
          values[smaller(done + i, kCount - 1)];
      const Bytes rows = requantizer_.quantize(parts);
      const size_t count = smaller(kPacked, kCount - done) / kVectors;
      RT_UNROLL for (size_t i = 0; i < count; ++i) {
        store_slice<kWidth>(to, rows, i, columns);
        to += stride;
      }
    }
  }

  /// Writes all rows from sums in memory. With `kGeneral` it adds the offsets itself.
  template <bool kGeneral, size_t kRows = (kVectors == 4 ? 2 : kPacked)>
  RT_INLINE void write_all(const int32_t* from, size_t stride, size_t rows) {
    for (; rows >= kRows; rows -= kRows, from += kRows * stride) {
      Ints sums[kRows][kVectors];
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          sums[row][i] = load(from + row * stride + i * kLanes) + (kGeneral ? offsets[i] : 0);
        }
      }
      write<kGeneral>(sums);
    }
    if constexpr (kRows > 1) write_all<kGeneral, 1>(from, stride, rows);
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
  Floats scales_[kVectors], bias_[kVectors], residual_scale_;
  const int32_t* input_sums_;
  const uint8_t* residual_;
  uint8_t* result_;
  size_t stride_, at_, columns_;
};

}  // namespace rt::kernels::RT_ISA
