// The float products, for every instruction set.
#include "kernels/float_kernels.h"
#include "kernels/generic/finish.h"
#include "kernels/generic/simd.h"
#include "kernels/packing.h"

#define RT_UNROLL _Pragma("GCC unroll 8")

namespace rt::kernels::RT_ISA {
namespace {

/// The vectors side by side in a block of sums. With six rows, two fill 16 registers.
constexpr size_t kVectors = kLanes == kPanel ? 1 : kLanes == 1 ? 4 : 2;
constexpr size_t kWidth = kVectors * kLanes;
constexpr size_t kRows = kLanes == 1 ? 2 : 6;

/// Computes `kCount` rows and kWidth columns, and prefetches `step` more bytes for each k.
template <size_t kCount>
RT_INLINE void multiply_block(const FloatGemm& gemm, const float* a, const float* b, float* c,
                              uintptr_t& prefetch, size_t step) {
  Floats sums[kCount][kVectors];
  RT_UNROLL for (size_t row = 0; row < kCount; ++row) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      sums[row][i] = gemm.accumulate ? load(c + row * gemm.c_stride + i * kLanes) : 0.0F;
    }
  }
  for (size_t k = 0; k < gemm.depth; ++k, prefetch += step) {
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch));
    Floats weights[kVectors];
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      weights[i] = load(b + k * gemm.b_stride + i * kLanes);
    }
    RT_UNROLL for (size_t row = 0; row < kCount; ++row) {
      const Floats x = a[row * gemm.a_stride + k];
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        sums[row][i] = fma(x, weights[i], sums[row][i]);
      }
    }
  }
  RT_UNROLL for (size_t row = 0; row < kCount; ++row) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      store(c + row * gemm.c_stride + i * kLanes, sums[row][i]);
    }
  }
}

/// Takes `kCount` rows at a time from `row` on, and what is left in smaller blocks.
template <size_t kCount>
RT_INLINE void multiply_rows(const FloatGemm& gemm, size_t row, const float* b, float* c,
                             uintptr_t prefetch, size_t step) {
  for (; row + kCount <= gemm.rows; row += kCount) {
    multiply_block<kCount>(gemm, gemm.a + row * gemm.a_stride, b, c + row * gemm.c_stride, prefetch,
                           step);
  }
  if constexpr (kCount > 1) {
    multiply_rows<(kCount > 2 ? kCount - 2 : 1)>(gemm, row, b, c, prefetch, step);
  }
}

void multiply(const FloatGemm& operands) {
  // A copy, which no store can change.
  const FloatGemm gemm = operands;
  if (gemm.rows == 0) return;
  // All the blocks of one panel together prefetch the next.
  const size_t step = kPanel * sizeof(float) / ((gemm.rows + kRows - 1) / kRows);
  for (size_t column = 0; column < gemm.panels * kPanel; column += kWidth) {
    const float* b = gemm.b + column / kPanel * gemm.panel_stride + column % kPanel;
    const uintptr_t next = reinterpret_cast<uintptr_t>(b) + gemm.panel_stride * sizeof(float);
    multiply_rows<kRows>(gemm, 0, b, gemm.c + column, next, step);
  }
}

void depthwise(const Depthwise& operands) {
  const Depthwise tile = operands;
  const size_t width = tile.panels * kPanel;
  for (size_t pixel = 0; pixel < tile.pixels; pixel += kPixelStep) {
    for (size_t channel = 0; channel < width; channel += kWidth) {
      const float* weights = static_cast<const float*>(tile.weights) +
                             channel / kPanel * kPanel * tile.taps + channel % kPanel;
      Floats sums[kPixelStep][kVectors];
      RT_UNROLL for (auto& row : sums) { RT_UNROLL for (Floats& sum : row) sum = 0.0F; }
      for (size_t tap = 0; tap < tile.taps; ++tap) {
        RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
          const auto* x = static_cast<const float*>(tile.inputs[tap * tile.pixels + pixel + row]);
          RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
            sums[row][i] = fma(load(x + channel + i * kLanes),
                               load(weights + tap * kPanel + i * kLanes), sums[row][i]);
          }
        }
      }
      float* to = static_cast<float*>(tile.sums) + pixel * width + channel;
      RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          store(to + row * width + i * kLanes, sums[row][i]);
        }
      }
    }
  }
}

}  // namespace

// Without vectors the device is likely small, and so are the tiles.
extern const FloatKernels kFloat{
    .gemm_tile = kLanes == 1
                     ? GemmTile{.rows = 4, .row_step = kRows, .columns = 16, .depth = 32}
                     : GemmTile{.rows = 66, .row_step = kRows, .columns = 256, .depth = 384},
    .gemm = multiply,
    .depthwise_tile = kLanes == 1 ? DepthwiseTile{.pixels = 4, .channels = 16}
                                  : DepthwiseTile{.pixels = 28, .channels = 96},
    .depthwise = depthwise,
    .finish = finish};

}  // namespace rt::kernels::RT_ISA
