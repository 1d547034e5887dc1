// What products cost on a kind of CPU. The figures stand in a costs.h beside each set's kernels.
// They are plain data, so a converter can plan for a set that it was not built with.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"
#include "kernels/packing.h"

namespace rt::kernels {

/// Where a headroom of 0, 4, 8 or 16 stands in a table.
constexpr size_t headroom_index(int headroom) { return headroom == 16 ? 3 : headroom / 4 % 3; }

/// Times in any one unit, for one input channel, one output channel, or one pair of them.
struct WinogradCosts {
  /// Of a pixel in the direct form, for each headroom.
  uint32_t direct[4];
  /// Of a tile: its products, and the transforms of its inputs and its sums.
  uint32_t products, inputs, sums;
  /// Of transforming the weights, which each block of tiles does anew.
  uint32_t weights;
};

/// Nanoseconds on one core.
struct Costs {
  /// A multiply-add of the GEMM, and of a depthwise convolution.
  double float_gemm, integer_gemm, float_depthwise, integer_depthwise;
  /// Reading a byte of weights, which is most of the time of a product with few rows.
  double weight_byte;
  /// How many times as long as on AVX2 the rest takes: im2col, quantization and the output stage.
  double elementwise;
  /// The factor on `integer_gemm` for each headroom.
  double slowdown[4] = {1, 1, 1, 1};
  /// Null for a set without Winograd's form.
  const WinogradCosts* winograd = nullptr;
};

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
