// Packs a float operand that is known only at run time, for MatMul and attention.
#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Where column `n` of the first row lies.
RT_INLINE float* column_of(float* panels, size_t depth, size_t n) {
  return panels + n / kPanel * kPanel * depth + n % kPanel;
}

}  // namespace

void pack_panels(const float* x, size_t stride, size_t depth, size_t columns, float* panels) {
  const size_t whole = columns / kPanel * kPanel;
  for (size_t k = 0; k < depth; ++k, x += stride, panels += kPanel) {
    for (size_t n = 0; n < whole; n += kPanel) {
      for (size_t i = 0; i < kPanel; i += kLanes) {
        store(panels + n * depth + i, load(x + n + i));
      }
    }
    for (size_t n = whole; n < round_up(columns, kPanel); n += kLanes) {
      const Floats v = n < columns ? load(x + n, smaller(columns - n, kLanes)) : 0.0F;
      store(column_of(panels, depth, n), v);
    }
  }
}

void pack_transposed(const float* x, size_t stride, size_t depth, size_t columns, float* panels) {
  for (size_t n = 0; n < round_up(columns, kPanel); n += kLanes) {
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
        if (i < lanes) store(to + (k + i) * kPanel, square[i]);
      }
    });
  }
}

}  // namespace rt::kernels::RT_ISA
