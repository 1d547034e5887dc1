// The table of the set's integer products. Those from uint8 to uint8 take its own routes. The
// kernels here serve the drivers, which take the rest, such as products with dynamic scales.
#include "kernels/dsp/gemm.h"
#include "kernels/generic/own_routes.h"
#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// The rows after the last trio stand alone.
void pack(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  const size_t words = depth / kWord;
  auto* to = reinterpret_cast<Widened*>(packed);
  if (words == 0) return;
  for (; rows >= kTrio; rows -= kTrio, inputs += kTrio * stride) {
    to = widen_trio(inputs, inputs + stride, inputs + 2 * stride, words, to);
  }
  for (; rows > 0; --rows, inputs += stride) to = widen_row(inputs, words, to);
}

void multiply(const IntegerGemm& gemm) {
  static constexpr int32_t kZeros[kWord] = {};
  const size_t words = gemm.input_stride / sizeof(Widened);
  const size_t trios = gemm.rows / kTrio;
  const auto* inputs = reinterpret_cast<const Widened*>(gemm.inputs);
  if (!gemm.accumulate) __builtin_memset(gemm.sums, 0, gemm.rows * kPanel * sizeof(int32_t));
  if (words == 0) return;
  for (size_t n = 0; trios > 0 && n < kPanel; n += kWord) {
    int32_t products[kGemmTile.rows * kWord];
    multiply_trios(inputs, trios, words, gemm.weights + n * kWord, kZeros, products);
    for (size_t row = 0; row < trios * kTrio; ++row) {
      add_four(products + row * kWord, gemm.sums + row * kPanel + n);
    }
  }
  for (size_t row = trios * kTrio; row < gemm.rows; ++row) {
    int32_t* sums = gemm.sums + row * kPanel;
    multiply_row(inputs + row * words, words, gemm.weights, kPanel, sums, sums);
  }
}

/// Channels `c` to `c + 3` of one pixel. Inlined, its loop would run out of registers.
[[gnu::noinline]] void sum_taps(const void* const* inputs, size_t pixels, size_t c, const int8_t* w,
                                const int8_t* end, Widened shift, int32_t* sums) {
  int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  for (; w != end; w += kPanel, inputs += pixels) {
    const Widened x = widen_unsigned(load_word(static_cast<const uint8_t*>(*inputs) + c));
    const Widened weights = widen_and_add(load_word(w), shift);
    sum0 = __smlabb(x.even, weights.even, sum0);
    sum1 = __smlabb(x.odd, weights.odd, sum1);
    sum2 = __smlatt(x.even, weights.even, sum2);
    sum3 = __smlatt(x.odd, weights.odd, sum3);
  }
  sums[0] = sum0;
  sums[1] = sum1;
  sums[2] = sum2;
  sums[3] = sum3;
}

void depthwise(const Depthwise& tile) {
  const size_t width = tile.panels * kPanel;
  const size_t panel_bytes = kPanel * tile.taps;
  for (size_t c = 0; c < width; c += 4) {
    const Widened shift = negated(tile.weight_zeros + c);
    const auto* w =
        static_cast<const int8_t*>(tile.weights) + c / kPanel * panel_bytes + c % kPanel;
    for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
      sum_taps(tile.inputs + pixel, tile.pixels, c, w, w + panel_bytes, shift,
               static_cast<int32_t*>(tile.sums) + pixel * width + c);
    }
  }
}

constexpr IntegerGemmKernel kGemm{
    .tile = kGemmTile, .multiply = multiply, .pack = pack, .packed_size = kPackedSize};

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kGemm, kGemm, kGemm, kGemm},
                                     .depthwise_tile = kDepthwiseTile,
                                     .depthwise = depthwise,
                                     .own_convolution = &kConvolution,
                                     .own_depthwise = &kDepthwise};

}  // namespace rt::kernels::RT_ISA
