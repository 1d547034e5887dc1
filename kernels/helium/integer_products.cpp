// The table of the set's integer products. Those from uint8 to uint8 take its own routes. The
// kernels here serve the drivers, which take the rest, such as products with dynamic scales.
#include <arm_mve.h>

#include "kernels/generic/own_routes.h"
#include "kernels/helium/bytes.h"
#include "kernels/helium/gemm.h"
#include "kernels/integer_kernels.h"

namespace rt::kernels::RT_ISA {
namespace {

/// The microkernels take only dense rows.
void pack(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  copy_runs(inputs, stride, rows, depth, packed, depth);
}

void multiply(const IntegerGemm& gemm) {
  const size_t vectors = gemm.input_stride / kVectorBytes;
  const size_t trio_rows = gemm.rows / kTrio * kTrio;
  if (!gemm.accumulate) {
    fill(0, gemm.rows * kPanel * sizeof(int32_t), reinterpret_cast<uint8_t*>(gemm.sums));
  }
  if (vectors == 0 || gemm.rows == 0) return;

  int32_t input_sums[kGemmTile.rows];
  int32_t products[kGemmTile.rows * kQuad];
  rt_helium_sum_rows(gemm.inputs, gemm.rows, vectors, input_sums);
  const auto add = [&](size_t row, size_t n, const int32_t* quad) RT_INLINE_LAMBDA {
    int32_t* sums = gemm.sums + row * kPanel + n;
    const int32x4_t product = vsubq_n_s32(vldrwq_s32(quad), kWeightShift * input_sums[row]);
    vstrwq_s32(sums, vaddq_s32(vldrwq_s32(sums), product));
  };
  for (size_t n = 0; trio_rows > 0 && n < kPanel; n += kQuad) {
    alignas(int32_t) uint8_t room[kQuad * kGemmTile.depth];
    multiply_trios(gemm.inputs, trio_rows, vectors, gemm.weights + n * kQuad, room, products);
    for (size_t row = 0; row < trio_rows; ++row) add(row, n, products + row * kQuad);
  }
  for (size_t row = trio_rows; row < gemm.rows; ++row) {
    rt_helium_row(gemm.inputs + row * gemm.input_stride, gemm.weights, vectors, products, kPanel);
    for (size_t n = 0; n < kPanel; n += kQuad) add(row, n, products + n);
  }
}

void depthwise(const Depthwise& tile) {
  const size_t width = tile.panels * kPanel;
  for (size_t c = 0; c < width; c += kOctet) {
    const int16x8_t zeros = vldrhq_s16(tile.weight_zeros + c);
    const auto* weights =
        static_cast<const int8_t*>(tile.weights) + (c - c % kPanel) * tile.taps + c % kPanel;
    for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
      int32x4_t even = vdupq_n_s32(0), odd = even;
      for (size_t tap = 0; tap < tile.taps; ++tap) {
        const auto* input = static_cast<const uint8_t*>(tile.inputs[tap * tile.pixels + pixel]);
        const int16x8_t x = vreinterpretq_s16_u16(vldrbq_u16(input + c));
        const int16x8_t w = vsubq_s16(vldrbq_s16(weights + tap * kPanel), zeros);
        even = vaddq_s32(even, vmullbq_int_s16(x, w));
        odd = vaddq_s32(odd, vmulltq_int_s16(x, w));
      }
      const int32x4x2_t both{{even, odd}};
      vst2q_s32(static_cast<int32_t*>(tile.sums) + pixel * width + c, both);
    }
  }
}

constexpr IntegerGemmKernel kGemm{
    .tile = kGemmTile, .multiply = multiply, .pack = pack, .packed_size = 1};

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kGemm, kGemm, kGemm, kGemm},
                                     .depthwise_tile = kDepthwiseTile,
                                     .depthwise = depthwise,
                                     .own_convolution = &kConvolution,
                                     .own_depthwise = &kDepthwise};

}  // namespace rt::kernels::RT_ISA
