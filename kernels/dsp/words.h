// The DSP instructions of a Cortex-M4 treat a register as two int16. Widening a word of four bytes
// gives its even bytes in one register and its odd ones in another.
#pragma once

#include <arm_acle.h>

#include <cstdint>

#include "kernels/dsp/plan.h"
#include "kernels/inline.h"

namespace rt::kernels::RT_ISA {

/// These two take any alignment.
RT_INLINE int32_t load_word(const void* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
  return word;
}
RT_INLINE void store_word(void* to, int32_t word) { __builtin_memcpy(to, &word, sizeof(word)); }

RT_INLINE int32_t repeated(uint8_t byte) { return static_cast<int32_t>(byte * 0x01010101U); }

/// In wrapping arithmetic.
RT_INLINE void add_four(const int32_t* __restrict from, int32_t* __restrict to) {
  RT_UNROLL for (size_t i = 0; i < kWord; ++i) {
    to[i] = static_cast<int32_t>(static_cast<uint32_t>(to[i]) + static_cast<uint32_t>(from[i]));
  }
}

// GCC does not fold a rotation into the intrinsics, and has none that packs halves.
RT_INLINE Widened widen_unsigned(int32_t bytes) {
  int32_t odd = 0;
  __asm__("uxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(bytes));
  return {static_cast<int32_t>(__uxtb16(bytes)), odd};
}

/// Widens signed bytes, and adds in wrapping int16 arithmetic.
RT_INLINE Widened widen_and_add(int32_t bytes, Widened addend) {
  int32_t odd = 0;
  __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(odd) : "r"(addend.odd), "r"(bytes));
  return {__sxtab16(addend.even, bytes), odd};
}

/// These two put a half of `a` into the low half of the result, and that of `b` into the high one.
RT_INLINE int32_t low_halves(int32_t a, int32_t b) {
  int32_t halves = 0;
  __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(halves) : "r"(a), "r"(b));
  return halves;
}
RT_INLINE int32_t high_halves(int32_t a, int32_t b) {
  int32_t halves = 0;
  __asm__("pkhtb %0, %2, %1, asr #16" : "=r"(halves) : "r"(a), "r"(b));
  return halves;
}

/// The addend with which widen_and_add() subtracts four zero points.
template <class T>
RT_INLINE Widened negated(const T* zeros) {
  return {__ssub16(0, low_halves(zeros[0], zeros[2])), __ssub16(0, low_halves(zeros[1], zeros[3]))};
}

}  // namespace rt::kernels::RT_ISA
