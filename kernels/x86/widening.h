// The integer GEMM for weights without headroom, on a set without VNNI: its inner loops, like those
// of strips.h, and what prepares their operands.
#pragma once

#include "kernels/integer_kernels.h"
#include "kernels/x86/strips.h"

namespace rt::kernels::RT_ISA {

/// Both operands are widened to int16, with the two even k of each four before the two odd ones. It
/// multiplies half as often as usual, by Winograd's identity for the inner product of an even and
/// an odd k:
///   x·w + x'·w' = (x + w')·(x' + w) - x·x' - w·w'
/// The last two terms belong to a row and to a column, and the caller takes them off. There are as
/// many instructions as before, but only a quarter of them need a port that multiplies.
struct CrossedWords {
  static constexpr size_t kMaxRows = kWide ? 8 : 4;
  static constexpr size_t kMaxPanels = kWide ? 2 : 1;
  static constexpr size_t kMaxDepth = kWide ? 256 : 512;
  static constexpr size_t kInputSize = 2;
  static constexpr bool kWidens = true;

  template <size_t kRows, size_t kVectors>
  RT_INLINE static void add(Strip& strip, Vector (&sums)[kRows][kVectors]) {
    const uint8_t* end = strip.inputs + 2 * strip.depth;
    do {
      strip.prefetch_part<kVectors, 4>();
      Vector even[kVectors];
      Vector odd[kVectors];
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        even[i] = strip.load_weights(0, i);
        odd[i] = strip.load_weights(4 * kPanel, i);
      }
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        const Vector x_even = strip.load_inputs(row, 0);
        const Vector x_odd = strip.load_inputs(row, 4);
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          const Vector left = pinned(RT_VECTOR(add_epi16)(x_even, odd[i]));
          const Vector right = pinned(RT_VECTOR(add_epi16)(x_odd, even[i]));
          sums[row][i] = dot_words(sums[row][i], left, right);
        }
      }
      strip.inputs += 8;
      strip.weights += 8 * kPanel;
    } while (strip.inputs < end);
  }
};

/// For the inputs of CrossedWords, in too few rows to repay a copy of the weights. It widens them
/// in registers.
struct FewWords {
  static constexpr size_t kMaxRows = 4;
  static constexpr size_t kMaxPanels = 1;
  static constexpr size_t kMaxDepth = 1536;
  static constexpr size_t kInputSize = 2;
  static constexpr bool kWidens = false;

  template <size_t kRows, size_t kVectors>
  RT_INLINE static void add(Strip& strip, Vector (&sums)[kRows][kVectors]) {
    const uint8_t* end = strip.inputs + 2 * strip.depth;
    do {
      strip.prefetch_part<kVectors, 4>();
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        const Vector bytes = strip.load_weights(0, i);
        const Vector even = pinned(even_words(bytes));
        const Vector odd = pinned(odd_words(bytes));
        RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
          sums[row][i] = dot_words(sums[row][i], strip.load_inputs(row, 0), even);
          sums[row][i] = dot_words(sums[row][i], strip.load_inputs(row, 4), odd);
        }
      }
      strip.inputs += 8;
      strip.weights += 4 * kPanel;
    } while (strip.inputs < end);
  }
};

/// Gives the inputs of CrossedWords.
inline void widen_inputs(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                         uint8_t* packed) {
  const auto widen = [&](size_t row, size_t k) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(packed + 2 * (row * depth + k)),
                        load_even_then_odd(inputs + row * stride + k));
  };
  size_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    for (size_t k = 0; k < depth; k += kDepthStep) {
      RT_UNROLL for (size_t i = 0; i < 4; ++i) widen(row + i, k);
    }
  }
  for (; row < rows; ++row) {
    for (size_t k = 0; k < depth; k += kDepthStep) widen(row, k);
  }
}

/// Gives the strip a copy of its weights as int16, once for all rows, and takes the columns' terms
/// of CrossedWords off the start.
template <size_t kVectors>
RT_INLINE void widen_strip(Strip& strip, Vector* wide, Vector (&start)[kVectors]) {
  const size_t blocks = (strip.depth + 3) / 4;
  const Strip own = strip;
  Vector terms[kVectors] = {};
  for (size_t block = 0; block < blocks; ++block) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const Vector bytes = own.load_weights(block * 4 * kPanel, i);
      const Vector even = even_words(bytes);
      const Vector odd = odd_words(bytes);
      Vector* to = wide + (i / kPanelVectors * blocks + block) * 2 * kPanelVectors;
      to[i % kPanelVectors] = even;
      to[i % kPanelVectors + kPanelVectors] = odd;
      terms[i] = dot_words(terms[i], even, odd);
    }
  }
  RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    start[i] = RT_VECTOR(sub_epi32)(start[i], terms[i]);
  }
  strip.weights = reinterpret_cast<const int8_t*>(wide);
  strip.panel_stride = blocks * 2 * kPanelVectors * sizeof(Vector);
}

/// Finds the rows' terms of CrossedWords, negated, for up to three rows more than there are.
inline void find_row_terms(const IntegerGemm& gemm, int32_t* terms) {
  // Each 64 bits are four k. The last vector counts only as many of those as the kernel takes.
  const size_t last = (gemm.depth - 1) / 16 * 16;
  const __m256i wanted = _mm256_cmpgt_epi64(
      _mm256_set1_epi64x(static_cast<int64_t>(gemm.depth - last)), _mm256_setr_epi64x(0, 4, 8, 12));
  const auto products = [](__m256i x) { return _mm256_madd_epi16(x, _mm256_srli_epi64(x, 32)); };
  for (size_t first = 0; first < gemm.rows; first += 4) {
    const uint8_t* rows[4];
    __m256i sums[4];
    RT_UNROLL for (size_t i = 0; i < 4; ++i) {
      rows[i] = gemm.inputs + (first + i < gemm.rows ? first + i : first) * gemm.input_stride;
      sums[i] = products(_mm256_and_si256(load_256(rows[i] + 2 * last), wanted));
    }
    for (size_t k = 0; k < last; k += 16) {
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        sums[i] = _mm256_add_epi32(sums[i], products(load_256(rows[i] + 2 * k)));
      }
    }
    // The odd lanes are zero, which leaves room for a second row.
    const __m256i upper = _mm256_or_si256(sums[0], _mm256_slli_epi64(sums[1], 32));
    const __m256i lower = _mm256_or_si256(sums[2], _mm256_slli_epi64(sums[3], 32));
    const __m256i halves =
        _mm256_add_epi32(_mm256_unpacklo_epi64(upper, lower), _mm256_unpackhi_epi64(upper, lower));
    const __m128i total =
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(terms + first), _mm_sub_epi32(__m128i{}, total));
  }
}

}  // namespace rt::kernels::RT_ISA
