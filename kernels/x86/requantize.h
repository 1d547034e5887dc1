// Turns a panel's sums into bytes, from registers or from the L1 cache. The bits are those of the
// output stage: rounding is monotonic, so the clamp can wait until 32 values share a vector.
#pragma once

#include "kernels/integer_kernels.h"
#include "kernels/x86/vector.h"

namespace rt::kernels::RT_ISA {

/// Walks down one panel of a ByteResult. It serves the sets whose vectors have 256 bits.
class Requantizer {
 public:
  RT_INLINE explicit Requantizer(const ByteResult& bytes)
      : bytes_(bytes),
        zero_(_mm256_set1_epi16(static_cast<int16_t>(bytes.zero))),
        low_(bound(bytes.min)),
        high_(bound(bytes.max)),
        residual_zero_(_mm256_set1_epi32(bytes.residual_zero)),
        residual_scale_(_mm256_set1_ps(bytes.residual_scale)) {}

  /// Goes to the first row of `kVectors` vectors of columns.
  template <size_t kVectors>
  RT_INLINE void start(size_t column) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      scales_[i] = _mm256_loadu_ps(bytes_.scales + column + 8 * i);
      bias_[i] = bytes_.bias != nullptr ? _mm256_loadu_ps(bytes_.bias + column + 8 * i) : __m256{};
      if (bytes_.weight_zeros != nullptr) {
        weight_zeros_[i] = load_256(bytes_.weight_zeros + column + 8 * i);
      }
    }
    input_sums_ = bytes_.input_sums;
    at_ = column;
  }

  /// Writes the next rows.
  template <size_t kRows, size_t kVectors>
  RT_INLINE void write(__m256i (&sums)[kRows][kVectors]) {
    if (input_sums_ != nullptr) take_off_weight_zeros(sums);
    const size_t stride = bytes_.stride;
    const size_t first = at_;
    at_ += kRows * stride;
    __m256 values[kRows][kVectors];
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        values[row][i] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[row][i]), scales_[i], bias_[i]);
      }
    }
    if (bytes_.residual != nullptr) {
      const uint8_t* from = bytes_.residual + first;
      RT_UNROLL for (size_t row = 0; row < kRows; ++row, from += stride) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) add_residual(from + 8 * i, values[row][i]);
      }
    }
    uint8_t* to = bytes_.result + first;
    RT_UNROLL for (size_t row = 0; row < kRows; row += 2, to += 2 * stride) {
      const bool pair = row + 1 < kRows;
      const __m256i bytes =
          _mm256_packus_epi16(to_words(values[row]), to_words(values[pair ? row + 1 : row]));
      const __m256i clamped = _mm256_min_epu8(_mm256_max_epu8(bytes, low_), high_);
      // Packing works within each half of a register, so the groups of four bytes need sorting.
      const __m128i left = _mm256_castsi256_si128(clamped);
      const __m128i right = _mm256_extracti128_si256(clamped, 1);
      const __m128i upper = _mm_unpacklo_epi32(left, right);
      const __m128i lower = _mm_unpackhi_epi32(left, right);
      __builtin_memcpy(to, &upper, 8 * kVectors);
      if (pair) __builtin_memcpy(to + stride, &lower, 8 * kVectors);
    }
  }

  /// Writes all rows from sums in memory, [rows][16].
  template <size_t kVectors>
  [[gnu::noinline]] void write_all(const int32_t* sums, size_t rows) const {
    // No store of bytes can change a copy, so it stays in registers.
    Requantizer own = *this;
    for (; rows >= 4; rows -= 4, sums += 4 * kPanel) own.write_from<4, kVectors>(sums);
    for (; rows != 0; --rows, sums += kPanel) own.write_from<1, kVectors>(sums);
  }

 private:
  template <size_t kRows, size_t kVectors>
  RT_INLINE void write_from(const int32_t* from) {
    __m256i sums[kRows][kVectors];
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        sums[row][i] = load_256(from + row * kPanel + 8 * i);
      }
    }
    write(sums);
  }

  RT_INLINE __m256i bound(float value) const {
    const float near = value < -256 ? -256 : value > 256 ? 256 : value;
    const __m256i whole = _mm256_cvtps_epi32(_mm256_set1_ps(near));
    const __m256i words = _mm256_add_epi16(_mm256_packs_epi32(whole, whole), zero_);
    return _mm256_packus_epi16(words, words);
  }

  template <size_t kRows, size_t kVectors>
  RT_INLINE void take_off_weight_zeros(__m256i (&sums)[kRows][kVectors]) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      const __m256i inputs = _mm256_set1_epi32(*input_sums_++);
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        sums[row][i] = _mm256_sub_epi32(sums[row][i], _mm256_mullo_epi32(weight_zeros_[i], inputs));
      }
    }
  }

  RT_INLINE void add_residual(const uint8_t* from, __m256& value) const {
    const __m256i whole =
        _mm256_sub_epi32(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)), residual_zero_);
    value = _mm256_fmadd_ps(_mm256_cvtepi32_ps(whole), residual_scale_, value);
  }

  template <size_t kVectors>
  RT_INLINE __m256i to_words(const __m256 (&row)[kVectors]) const {
    return _mm256_adds_epi16(
        _mm256_packs_epi32(_mm256_cvtps_epi32(row[0]), _mm256_cvtps_epi32(row[kVectors - 1])),
        zero_);
  }

  const ByteResult bytes_;
  const __m256i zero_, low_, high_, residual_zero_;
  const __m256 residual_scale_;
  __m256 scales_[2] = {}, bias_[2] = {};
  __m256i weight_zeros_[2] = {};
  const int32_t* input_sums_ = nullptr;
  size_t at_ = 0;
};

}  // namespace rt::kernels::RT_ISA
