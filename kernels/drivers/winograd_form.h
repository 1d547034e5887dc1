// Which convolutions winograd.h can compute. The converter's model of time asks this too.
#pragma once

#include <cstddef>

#include "kernels/inline.h"
#include "kernels/packing.h"

namespace rt::kernels {

constexpr bool fits_winograd(size_t taps, size_t stride, size_t dilation) {
  return taps == 3 && stride == 1 && dilation == 1;
}

/// For an integer convolution both of whose axes fit. Its sums must stay below 2^25.
constexpr bool has_winograd_depth(size_t groups, size_t channels, size_t headroom) {
  constexpr size_t kMaxChannels = 512;
  const size_t padded = round_up(channels, kDepthStep);
  // In each run of `headroom` weights, two lanes add up to at most 128 each.
  const size_t mean_weight = headroom == 0 ? 128 : 256 / headroom;
  return groups == 1 && channels >= kDepthStep && padded <= kMaxChannels &&
         9 * padded * mean_weight * 255 < size_t{1} << 25;
}

}  // namespace rt::kernels
