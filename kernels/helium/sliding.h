// The microkernels of the depthwise convolution. They slide a window along a line of a tile, two
// pixels at a time. Helium cannot add the lanes' products to a vector, so each tap takes a widening
// multiplication and an addition, for the even channels and for the odd ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/helium/plan.h"

namespace rt::kernels::RT_ISA {

/// The assembly loads these in order.
struct SlidingLoop {
  /// An octet for each pixel.
  const uint8_t* inputs;
  /// [height][width]
  const TapWeights* weights;
  SumLine* sums;
  /// Of pixels. It is not zero.
  size_t pairs;
  /// In bytes: from one line of inputs to the next, and from one pixel's window to the next.
  size_t line_step, pixel_step;
  size_t width, height;
};

extern "C" {
void rt_helium_slide(const SlidingLoop&);
/// For a window of 3×3, at a stride of 1 and of 2.
void rt_helium_slide_3x3_by_1(const SlidingLoop&);
void rt_helium_slide_3x3_by_2(const SlidingLoop&);
}

}  // namespace rt::kernels::RT_ISA
