// Packs a float operand that is known only at run time, for MatMul and attention.
#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Where column `n` of the first row lies.
RT_INLINE float* column_of(float* panels, size_t depth, size_t n) {
  return panels + n / kFloatPanel * kFloatPanel * depth + n % kFloatPanel;
}

RT_INLINE size_t padded(size_t columns) {
  return (columns + kFloatPanel - 1) / kFloatPanel * kFloatPanel;
}

}  // namespace

void pack_panels(const float* x, size_t stride, size_t depth, size_t columns, float* panels) {
  const size_t whole = columns / kFloatPanel * kFloatPanel;
  for (size_t k = 0; k < depth; ++k, x += stride, panels += kFloatPanel) {
    for (size_t n = 0; n < whole; n += kFloatPanel) {
      for (size_t i = 0; i < kFloatPanel; i += kLanes)
        store(panels + n * depth + i, load(x + n + i));
    }
    for (size_t n = whole; n < padded(columns); n += kLanes) {
      const Floats v = n < columns ? load(x + n, smaller(columns - n, kLanes)) : 0.0F;
      store(column_of(panels, depth, n), v);
    }
  }
}

void pack_transposed(const float* x, size_t stride, size_t depth, size_t columns, float* panels) {
  for (size_t n = 0; n < padded(columns); n += kLanes) {
    float* to = column_of(panels, depth, n);
    for_each_vector(depth, [=](size_t k, size_t lanes) RT_INLINE_LAMBDA {
      Floats square[kLanes];
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) {
        square[i] = n + i < columns ? load(x + (n + i) * stride + k, lanes) : 0.0F;
      }
      transpose(square);
#pragma GCC unroll 16
      for (size_t i = 0; i < kLanes; ++i) {
        if (i < lanes) store(to + (k + i) * kFloatPanel, square[i]);
      }
    });
  }
}

}  // namespace rt::kernels::RT_ISA
