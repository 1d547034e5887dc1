// Replaces the two VNNI instructions by exact equivalents. The build puts this file ahead of each
// source of a VNNI set, which then runs on any CPU with vectors of that width.
#pragma once

#include <immintrin.h>

namespace rt::kernels::RT_ISA {

#if defined(__AVX512BW__)
#define RT_EMULATED(operation) _mm512_##operation
using Emulated = __m512i;
#else
#define RT_EMULATED(operation) _mm256_##operation
using Emulated = __m256i;
#endif

inline Emulated emulate_dpwssd(Emulated sums, Emulated a, Emulated b) {
  return RT_EMULATED(add_epi32)(sums, RT_EMULATED(madd_epi16)(a, b));
}

/// Widens the even bytes, then the odd ones: those of `a` without sign, and those of `b` with it.
[[gnu::noinline]] inline Emulated emulate_dpbusd(Emulated sums, Emulated a, Emulated b) {
  sums = emulate_dpwssd(sums, a & RT_EMULATED(set1_epi16)(0xFF),
                        RT_EMULATED(srai_epi16)(RT_EMULATED(slli_epi16)(b, 8), 8));
  return emulate_dpwssd(sums, RT_EMULATED(srli_epi16)(a, 8), RT_EMULATED(srai_epi16)(b, 8));
}

}  // namespace rt::kernels::RT_ISA

// NOLINTBEGIN(readability-identifier-naming)
#define _mm256_dpbusd_avx_epi32 emulate_dpbusd
#define _mm256_dpwssd_avx_epi32 emulate_dpwssd
#define _mm512_dpbusd_epi32 emulate_dpbusd
#define _mm512_dpwssd_epi32 emulate_dpwssd
// NOLINTEND(readability-identifier-naming)
