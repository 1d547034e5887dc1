// The definition of the integer products.
#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

void multiply(const IntegerGemm& gemm) {
  int32_t* sums = gemm.sums;
  for (size_t row = 0; row < gemm.rows; ++row) {
    for (size_t panel = 0; panel < gemm.panels; ++panel, sums += kPanel) {
      for (size_t n = 0; !gemm.accumulate && n < kPanel; ++n) sums[n] = 0;
      for (size_t k = 0; k < gemm.depth; k += 4) {
        const uint8_t* x = gemm.inputs + row * gemm.input_stride + k;
        const int8_t* w = gemm.weights + panel * gemm.panel_stride + k * kPanel;
        const int32_t x0 = x[0], x1 = x[1], x2 = x[2], x3 = x[3];
        for (size_t n = 0; n < kPanel; ++n, w += 4) {
          const int32_t dot = x0 * w[0] + x1 * w[1] + x2 * w[2] + x3 * w[3];
          sums[n] = static_cast<int32_t>(static_cast<uint32_t>(sums[n]) + dot);
        }
      }
    }
  }
}

void depthwise(const Depthwise& tile) {
  auto* sums = static_cast<int32_t*>(tile.sums);
  for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
    for (size_t c = 0; c < tile.panels * kPanel; ++c) {
      const int8_t* w =
          static_cast<const int8_t*>(tile.weights) + c / kPanel * kPanel * tile.taps + c % kPanel;
      uint32_t sum = 0;
      for (size_t tap = 0; tap < tile.taps; ++tap) {
        const auto* x = static_cast<const uint8_t*>(tile.inputs[tap * tile.pixels + pixel]);
        sum += x[c] * static_cast<int16_t>(w[tap * kPanel] - tile.weight_zeros[c]);
      }
      *sums++ = static_cast<int32_t>(sum);
    }
  }
}

constexpr IntegerGemmKernel kGemm{{.rows = 4, .row_step = 1, .columns = 16, .depth = 128},
                                  multiply};

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kGemm, kGemm, kGemm, kGemm},
                                     .depthwise_tile = {.pixels = 4, .channels = 16},
                                     .depthwise = depthwise};

}  // namespace rt::kernels::RT_ISA
