// Replaces the two VNNI instructions by SIMDe's. The build puts this file ahead of each source of a
// VNNI set, which then runs on any CPU with vectors of that width.
#pragma once

#include <immintrin.h>

// The instructions wrap around, which SIMDe leaves to signed arithmetic; hence -fwrapv in the
// build.
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

namespace rt::kernels::RT_ISA {

#if defined(__AVX512BW__)
#define RT_EMULATED(operation) simde_mm512_##operation##_epi32
using Emulated = __m512i;
#else
#define RT_EMULATED(operation) simde_mm256_##operation##_epi32
using Emulated = __m256i;
#endif

// Inlined into the unrolled kernels, these would take far longer to compile.
[[gnu::noinline]] inline Emulated emulate_dpwssd(Emulated sums, Emulated a, Emulated b) {
  return RT_EMULATED(dpwssd)(sums, a, b);
}
[[gnu::noinline]] inline Emulated emulate_dpbusd(Emulated sums, Emulated a, Emulated b) {
  return RT_EMULATED(dpbusd)(sums, a, b);
}

}  // namespace rt::kernels::RT_ISA

// NOLINTBEGIN(readability-identifier-naming)
#define _mm256_dpbusd_avx_epi32 emulate_dpbusd
#define _mm256_dpwssd_avx_epi32 emulate_dpwssd
#define _mm512_dpbusd_epi32 emulate_dpbusd
#define _mm512_dpwssd_epi32 emulate_dpwssd
// NOLINTEND(readability-identifier-naming)
