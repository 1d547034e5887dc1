// The vector of the x86 integer products, which are compiled once for each set. It has 256 or 512
// bits, and RT_VNNI says that the set has dot-product instructions.
#pragma once

#include <immintrin.h>

#include "kernels/inline.h"
#include "kernels/packing.h"

#define RT_UNROLL _Pragma("GCC unroll 8")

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

RT_INLINE Vector load(const void* from) { return _mm512_loadu_si512(from); }
RT_INLINE void store(void* to, Vector x) { _mm512_storeu_si512(to, x); }
RT_INLINE Vector repeat(__m128i x) { return _mm512_broadcast_i32x4(x); }

/// These fill a vector with int16, or half of it if `count`, a multiple of 16, is too small.
RT_INLINE Vector load_words(const uint8_t* from, size_t count) {
  return _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi64(count < 32 ? 0x3 : 0xF, from));
}
RT_INLINE void store_words(int16_t* to, Vector x, size_t count) {
  _mm512_mask_storeu_epi64(to, count < 32 ? 0x0F : 0xFF, x);
}
#else
using Vector = __m256i;

RT_INLINE Vector load(const void* from) { return load_256(from); }
RT_INLINE void store(void* to, Vector x) { _mm256_storeu_si256(static_cast<Vector*>(to), x); }
RT_INLINE Vector repeat(__m128i x) { return _mm256_broadcastsi128_si256(x); }

RT_INLINE Vector load_words(const uint8_t* from, size_t /*count*/) {
  return _mm256_cvtepu8_epi16(load_128(from));
}
RT_INLINE void store_words(int16_t* to, Vector x, size_t /*count*/) { store(to, x); }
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

/// Widens four k of a panel to int16 [2][16][2], and gives vector `part` of that.
RT_INLINE Vector widen_weights(const int8_t* weights, size_t part) {
  const Vector first =
      repeat(_mm_setr_epi8(-1, 0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13));
  const Vector order =
      part < kPanelVectors ? first : RT_VECTOR(add_epi16)(first, RT_VECTOR(set1_epi16)(2 << 8));
  const Vector bytes = load(weights + part % kPanelVectors * sizeof(Vector));
  return RT_VECTOR(srai_epi16)(RT_VECTOR(shuffle_epi8)(bytes, order), 8);
}

}  // namespace rt::kernels::RT_ISA
