// The kernels that work along a row. None has state, scratch or threads, and none touches memory
// past its operands. An output may be the very same memory as an input of its size and type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/functions.h"

namespace rt::kernels {

/// A uint8 q stands for (q - zero_point) * scale.
struct ByteScale {
  float scale;
  int32_t zero_point;
};

/// Which elements meet in each result of a pool, or of a reduction along an axis that is not the
/// last. Result [o][c] takes `o * output_stride + y * y_stride + x * x_stride + c` for each y, and
/// within it each x, in ascending order.
struct Taps {
  size_t outputs, output_stride;
  size_t height, y_stride;
  size_t width, x_stride;
  size_t channels;
};

/// The most bytes whose sum an int32 is sure to hold.
inline constexpr size_t kMaxByteSum = INT32_MAX / 255;

struct VectorKernels {
  /// y = clamp(function(x), min, max). A NaN stays a NaN.
  void (*unary)(Unary function, const float* x, float* y, size_t count, float min, float max);
};

}  // namespace rt::kernels
