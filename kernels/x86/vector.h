// The vector of the x86 integer products, which are compiled once for each set. It has 256 or 512
// bits, and RT_VNNI says that the set has dot-product instructions.
#pragma once

#include <immintrin.h>

#include "kernels/inline.h"
#include "kernels/packing.h"

// RT_VECTOR(add_epi32) is that intrinsic for the set's width.
#if defined(__AVX512BW__)
#define RT_VECTOR(operation) _mm512_##operation
#else
#define RT_VECTOR(operation) _mm256_##operation
#endif

namespace rt::kernels::RT_ISA {

RT_INLINE __m128i load_128(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
RT_INLINE __m256i load_256(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

#if defined(__AVX512BW__)
using Vector = __m512i;

RT_INLINE Vector load_vector(const void* from) { return _mm512_loadu_si512(from); }
RT_INLINE void store_vector(void* to, Vector x) { _mm512_storeu_si512(to, x); }
RT_INLINE Vector repeat(__m128i x) { return _mm512_broadcast_i32x4(x); }
#else
using Vector = __m256i;

RT_INLINE Vector load_vector(const void* from) { return load_256(from); }
RT_INLINE void store_vector(void* to, Vector x) {
  _mm256_storeu_si256(static_cast<Vector*>(to), x);
}
RT_INLINE Vector repeat(__m128i x) { return _mm256_broadcastsi128_si256(x); }
#endif

/// A wide set also has 32 registers instead of 16.
inline constexpr bool kWide = sizeof(Vector) == 64;
inline constexpr size_t kSumLanes = sizeof(Vector) / sizeof(int32_t);
inline constexpr size_t kWordLanes = sizeof(Vector) / sizeof(int16_t);
/// How many vectors hold a row of a panel's sums, or four k of its weights.
inline constexpr size_t kPanelVectors = kPanel / kSumLanes;

RT_INLINE Vector broadcast_four(const void* from) {
  int32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof(bytes));
  return RT_VECTOR(set1_epi32)(bytes);
}

/// Makes the compiler compute `x` here, in a register. Left alone, it regroups the additions and
/// spills.
RT_INLINE Vector pinned(Vector x) {
  asm volatile("" : "+v"(x));
  return x;
}

/// Adds int32 in the register that holds `sums`. After the intrinsic, GCC copies each sum of a loop
/// from one register to another.
RT_INLINE Vector add_in_place(Vector sums, Vector x) {
  asm volatile("vpaddd %1, %0, %0" : "+v"(sums) : "v"(x));
  return sums;
}

#if defined(RT_VNNI)
inline constexpr bool kVnni = true;

#if defined(__AVX512BW__)
#define RT_DOT(operation) _mm512_##operation##_epi32
#else
#define RT_DOT(operation) _mm256_##operation##_avx_epi32
#endif

/// Adds four products of a uint8 and an int8 to each int32.
RT_INLINE Vector dot_bytes(Vector sums, Vector x, Vector weights) {
  return pinned(RT_DOT(dpbusd)(sums, x, weights));
}
/// Adds two products of int16 to each int32.
RT_INLINE Vector dot_words(Vector sums, Vector x, Vector weights) {
  return pinned(RT_DOT(dpwssd)(sums, x, weights));
}
#else
inline constexpr bool kVnni = false;

RT_INLINE Vector dot_words(Vector sums, Vector x, Vector weights) {
  return add_in_place(sums, RT_VECTOR(madd_epi16)(x, weights));
}
#endif

/// The even or the odd int8 of a vector, as int16.
RT_INLINE Vector even_words(Vector bytes) {
  return RT_VECTOR(maddubs_epi16)(RT_VECTOR(set1_epi16)(1), bytes);
}
RT_INLINE Vector odd_words(Vector bytes) { return RT_VECTOR(srai_epi16)(bytes, 8); }

/// Widens 16 uint8 to int16, with the two even k of each four before the two odd ones.
RT_INLINE __m256i load_even_then_odd(const uint8_t* from) {
  return _mm256_shuffle_epi8(
      _mm256_broadcastsi128_si256(load_128(from)),
      _mm256_setr_epi8(0, -1, 2, -1, 1, -1, 3, -1, 4, -1, 6, -1, 5, -1, 7, -1, 8, -1, 10, -1, 9, -1,
                       11, -1, 12, -1, 14, -1, 13, -1, 15, -1));
}

}  // namespace rt::kernels::RT_ISA
