// Reductions along an axis, and over the windows of an image.
#pragma once

#include "kernels/context.h"
#include "kernels/vector_kernels.h"
#include "kernels/window.h"

namespace rt::kernels {

/// What to reduce, and how.
struct Reducer {
  Reduction reduction;
  /// Float32, an integer type or Bool.
  Element type;
  const void* x;
  /// Of x's type, or int64 for an index.
  void* y;
  /// Whether it is the Mean of at most kMaxByteSum uint8, with these scales for x and y.
  bool quantized = false;
  ByteScale from{}, to{};
};

/// Reduces x [outer, count, inner] to [outer, inner]. With a count of 0 that is the identity, which
/// ArgMax and ArgMin do not have; their count must fit an int32. Integer sums wrap around, and
/// their mean rounds toward zero.
void reduce(const Context& context, const Reducer& job, size_t outer, size_t count, size_t inner);

/// The Max or Mean of each window of Float32 or UInt8, where a Mean of UInt8 must be quantized.
/// Padding takes no part, but a Mean's divisor may count it.
void pool(const Context& context, const Reducer& job, const Window& window, bool count_padding);

}  // namespace rt::kernels
