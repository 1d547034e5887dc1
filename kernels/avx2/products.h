// What the files of the AVX2 integer products share.
#pragma once

#include <immintrin.h>

#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

#define RT_INLINE [[gnu::always_inline]] inline
#define RT_UNROLL _Pragma("GCC unroll 6")

namespace rt::kernels::avx2 {

using Vector = __m256i;

RT_INLINE Vector load(const void* from) {
  return _mm256_loadu_si256(static_cast<const Vector*>(from));
}
RT_INLINE __m128i load_half(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
RT_INLINE void store(void* to, Vector x) { _mm256_storeu_si256(static_cast<Vector*>(to), x); }
RT_INLINE Vector broadcast_word(const void* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
  return _mm256_set1_epi32(word);
}
/// Makes the compiler compute `x` here, in a register. Left alone, it regroups the additions and
/// spills.
RT_INLINE Vector pinned(Vector x) {
  asm volatile("" : "+x"(x));
  return x;
}

/// Of the four k that each of eight columns has, widens the first pair (0) or the second (1).
RT_INLINE Vector widen_pairs(const int8_t* weights, size_t pair) {
  const Vector first = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(-1, 0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13));
  const Vector order = pair == 0 ? first : _mm256_add_epi16(first, _mm256_set1_epi16(2 << 8));
  return _mm256_srai_epi16(_mm256_shuffle_epi8(load(weights), order), 8);
}

void integer_depthwise(const Depthwise& tile);
void multiply_words(const WordGemm& gemm);
extern const WinogradKernels kWinograd;

}  // namespace rt::kernels::avx2
