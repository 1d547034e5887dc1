#pragma once

#include <cstddef>

namespace rt::kernels {

/// How a window slides along one axis of an image. Tap t of output o reads input
/// `o * stride + t * dilation - pad_before`, which is padding if it lies outside the input.
struct WindowAxis {
  int input = 1, output = 1;
  int taps = 1, stride = 1, dilation = 1;
  int pad_before = 0, pad_after = 0;
};

/// The geometry of a convolution or pool over channels-last images.
struct Window {
  size_t batch = 1;
  WindowAxis y, x;
  /// Of the input.
  size_t channels = 1;
};

}  // namespace rt::kernels
