// The transforms of kernels/drivers/winograd.cpp that all sets share, for the points 0, 1, -1, 2,
// -2 and infinity. Each is one in a single dimension, applied down the columns and along the rows.
//
// The weights' transform is each set's own. Its rows are those of the usual matrix times 24, -6,
// -6, 24, 24 and 6, which turns three weights a, b and c into the points
//
//   6a,  a + b + c,  a - b + c,  a + 2b + 4c,  a - 2b + 4c,  6c.
//
// `Words` and `Sums` are the compiler's vectors of uint16 and uint32, whose arithmetic wraps
// around.
#pragma once

#include "kernels/inline.h"
#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kChunk = WinogradLayout::kChunk;

/// No input grows by more than 10 times, so two passes leave a uint8 within an int16.
template <class Words>
RT_INLINE void inputs_to_points(const Words (&x)[6], Words (&y)[6]) {
  const Words even_one = x[4] - (x[2] << 2);
  const Words odd_one = x[3] - (x[1] << 2);
  const Words even_two = x[4] - x[2];
  const Words odd = x[3] - x[1];
  y[0] = ((x[0] - x[2]) << 2) + even_two;
  y[1] = even_one + odd_one;
  y[2] = even_one - odd_one;
  y[3] = even_two + (odd + odd);
  y[4] = even_two - (odd + odd);
  y[5] = x[5] - x[3] - (odd << 2);
}

/// Gives the pixels times 24, 12, 6 and 6: three times two to the power of kSumShifts.
template <class Sums>
RT_INLINE void points_to_sums(const Sums (&m)[6], Sums (&y)[4]) {
  const Sums even_one = m[1] + m[2];
  const Sums odd_one = m[1] - m[2];
  const Sums even_two = m[3] + m[4];
  const Sums odd_two = m[3] - m[4];
  y[0] = m[0] + even_two - (even_one << 2);
  y[1] = odd_two - (odd_one + odd_one);
  y[2] = even_two - even_one;
  y[3] = m[5] - odd_one + (odd_two + odd_two);
}
inline constexpr int kSumShifts[4] = {3, 2, 1, 1};
/// Modulo 2^32.
inline constexpr uint32_t kInverseOfNine = 0x38E38E39;

/// The step of WinogradKernels, without terms. `kLoad` widens some inputs to Words, in the order in
/// which the set multiplies them.
template <auto kLoad>
void transform_inputs(const uint8_t* const* pixels, size_t channels, int16_t* to,
                      const WinogradLayout& shared, int32_t* /*terms*/) {
  using Words = decltype(kLoad(nullptr));
  const WinogradLayout layout = shared;
  for (size_t channel = 0; channel < channels; channel += sizeof(Words) / sizeof(int16_t)) {
    Words half_done[6][6];
    Words points[6];
    RT_UNROLL for (size_t column = 0; column < 6; ++column) {
      Words inputs[6];
      RT_UNROLL for (size_t row = 0; row < 6; ++row) {
        inputs[row] = kLoad(pixels[row * 6 + column] + channel);
      }
      inputs_to_points(inputs, points);
      RT_UNROLL for (size_t row = 0; row < 6; ++row) half_done[row][column] = points[row];
    }
    int16_t* first = to + channel / kChunk * kChunk * layout.height + channel % kChunk;
    RT_UNROLL for (const auto& row : half_done) {
      inputs_to_points(row, points);
      RT_UNROLL for (size_t i = 0; i < 6; ++i) {
        __builtin_memcpy(first + i * layout.point_stride, &points[i], sizeof(Words));
      }
      first += layout.row_stride;
      // Otherwise the compiler keeps all 36 addresses, on the stack.
      asm("" : "+r"(first));
    }
  }
}

}  // namespace rt::kernels::RT_ISA
