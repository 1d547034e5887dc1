// The microkernel of the depthwise convolution. It keeps one channel's 3×3 weights in registers,
// and slides down each column of a tile. A word holds two neighbouring lines, so one smlad adds two
// taps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dsp/words.h"

namespace rt::kernels::RT_ISA {

/// One channel's weights: for each column, its taps 0 and 1 in one word, and 1 and 2 in another.
struct Filter {
  int32_t pairs[kSide][2];
  int32_t start;
};

/// The assembly loads these in order.
struct SlidingLoop {
  /// One for each channel.
  const Filter* filters;
  const InputColumn* inputs;
  SumColumn* sums;
  /// Of the sums. Neither is zero.
  size_t columns, line_pairs;
  /// From the inputs of one column of sums to those of the next, in bytes.
  size_t input_step;
};

extern "C" {
void rt_dsp_slide(const SlidingLoop&);
/// Leaves the odd lines of the sums alone.
void rt_dsp_slide_even(const SlidingLoop&);
}

}  // namespace rt::kernels::RT_ISA
