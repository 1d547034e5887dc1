// The microkernels of the integer matrix product. The inputs are widened beforehand, once for all
// columns. The weights are widened as they are read, so they can stay in flash.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dsp/words.h"

namespace rt::kernels::RT_ISA {

/// Neither of these takes zero words. They give the end of what they wrote.
RT_INLINE Widened* widen_row(const uint8_t* row, size_t words, Widened* to) {
  do {
    *to++ = widen_unsigned(load_word(row));
    row += kWord;
  } while (--words > 0);
  return to;
}

RT_INLINE Widened* widen_trio(const uint8_t* a, const uint8_t* b, const uint8_t* c, size_t words,
                              Widened* to) {
  // One index counts up to zero from the rows' ends. GCC would step three pointers instead.
  const size_t bytes = words * kWord;
  size_t index = -bytes;
  int32_t loaded[kTrio];
  int32_t even = 0;
  __asm__ volatile(R"(
  1:
    ldr %0, [%[a], %[index]]
    ldr %1, [%[b], %[index]]
    ldr %2, [%[c], %[index]]
    .irp word, %0, %1, %2
      uxtb16 %[even], \word
      uxtb16 \word, \word, ror #8
      str \word, [%[to], #4]
      str %[even], [%[to]], #8
    .endr
    adds %[index], #4
    bne 1b)"
                   : "=&r"(loaded[0]), "=&r"(loaded[1]),
                     "=&r"(loaded[2]), [even] "=&r"(even), [to] "+&r"(to), [index] "+&r"(index)
                   : [a] "r"(a + bytes), [b] "r"(b + bytes), [c] "r"(c + bytes)
                   : "cc", "memory");
  return to;
}

/// sums [3·trios][4] = start [4] + inputs [trios][words][3] × four columns of an NK16n4k panel.
/// Neither count may be zero, and `start` may be the first row of `sums`.
void multiply_trios(const Widened* inputs, size_t trios, size_t words, const int8_t* weights,
                    const int32_t* start, int32_t* sums);

/// sums = start + inputs [words] × the first columns of a panel, rounded up to a multiple of four.
/// Neither count may be zero, and `start` may be `sums`.
void multiply_row(const Widened* inputs, size_t words, const int8_t* weights, size_t columns,
                  const int32_t* start, int32_t* sums);

}  // namespace rt::kernels::RT_ISA
