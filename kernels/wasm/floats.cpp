// The float products, in place of those of generic/. As in strips.h, and for its reasons, a step
// holds a few inputs of two rows, and the sums stay in memory.
#include "kernels/depthwise_kernels.h"
#include "kernels/float_kernels.h"
#include "kernels/generic/simd.h"
#include "kernels/packing.h"
#include "kernels/wasm/simd.h"

namespace rt::kernels::RT_ISA {

void finish(const OutputStage& stage, const SumTile& tile);
bool can_requantize(const OutputStage& stage, float depth);

namespace {

/// All rows go through this much of the weights, which fits the first-level cache, before the next.
constexpr size_t kPiecePanels = 4, kPieceDepth = 64;

/// Adds `kDepth` k, from `k` on, to the sums of `kRows` rows.
template <size_t kRows, size_t kDepth>
RT_INLINE void add_step(const FloatGemm& gemm, size_t k) {
  Floats x[kRows][kDepth];
  float* sums[kRows];
  const float* weights[kDepth];
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    const Floats all = load(gemm.a + row * gemm.a_stride + k, kDepth);
    RT_UNROLL for (size_t i = 0; i < kDepth; ++i) x[row][i] = all.raw[i];
    sums[row] = gemm.c + row * gemm.c_stride;
  }
  RT_UNROLL for (size_t i = 0; i < kDepth; ++i) weights[i] = gemm.b + (k + i) * gemm.b_stride;
  const float* end = gemm.c + gemm.panels * kPanel;
  do {
    RT_UNROLL for (const float*& each : weights) each = opaque(each);
    RT_UNROLL for (float*& each : sums) each = opaque(each);
    RT_UNROLL for (size_t column = 0; column < kPanel; column += kLanes) {
      Floats w[kDepth];
      RT_UNROLL for (size_t i = 0; i < kDepth; ++i) w[i] = load(weights[i] + column);
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        Floats sum = load(sums[row] + column);
        RT_UNROLL for (size_t i = 0; i < kDepth; ++i) sum = fma(x[row][i], w[i], sum);
        store(sums[row] + column, sum);
      }
    }
    RT_UNROLL for (const float*& each : weights) each += gemm.panel_stride;
    RT_UNROLL for (float*& each : sums) each += kPanel;
  } while (sums[0] != end);
}

/// There is at least one panel.
template <size_t kRows>
[[gnu::noinline]] void add_rows(const FloatGemm& operands) {
  // A copy, which no store can change.
  FloatGemm gemm = operands;
  for (; gemm.rows >= kRows; gemm.rows -= kRows) {
    size_t k = 0;
    for (; k + kLanes <= gemm.depth; k += kLanes) add_step<kRows, kLanes>(gemm, k);
    for (; k < gemm.depth; ++k) add_step<kRows, 1>(gemm, k);
    gemm.a += kRows * gemm.a_stride;
    gemm.c += kRows * gemm.c_stride;
  }
  if constexpr (kRows > 1) {
    if (gemm.rows != 0) add_rows<1>(FloatGemm(gemm));
  }
}

void multiply(const FloatGemm& gemm) {
  // Where each fused multiply-add is a call, no register outlasts it.
  constexpr size_t kRows = kHasRelaxedSimd ? 2 : 1;
  for (size_t panel = 0; panel < gemm.panels; panel += kPiecePanels) {
    FloatGemm piece = gemm;
    piece.panels = smaller(gemm.panels - panel, kPiecePanels);
    piece.c += panel * kPanel;
    for (size_t row = 0; !gemm.accumulate && row < gemm.rows; ++row) {
      fill_with_zeros(piece.c + row * gemm.c_stride, piece.panels * kPanel);
    }
    for (size_t k = 0; k < gemm.depth; k += kPieceDepth) {
      piece.a = gemm.a + k;
      piece.b = gemm.b + panel * gemm.panel_stride + k * gemm.b_stride;
      piece.depth = smaller(gemm.depth - k, kPieceDepth);
      add_rows<kRows>(piece);
    }
  }
}

void depthwise(const Depthwise& operands) {
  constexpr size_t kParts = kPanel / kLanes;
  const Depthwise tile = operands;
  const size_t width = tile.panels * kPanel;
  auto* to = static_cast<float*>(tile.sums);
  for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
    const auto* weights = static_cast<const float*>(tile.weights);
    for (size_t channel = 0; channel < width; channel += kPanel, to += kPanel) {
      Floats sums[kParts] = {0.0F, 0.0F, 0.0F, 0.0F};
      const void* const* input = tile.inputs + pixel;
      for (const float* end = weights + tile.taps * kPanel; weights != end;
           weights += kPanel, input += tile.pixels) {
        const float* x = opaque(static_cast<const float*>(*input) + channel);
        weights = opaque(weights);
        RT_UNROLL for (size_t i = 0; i < kParts; ++i) {
          sums[i] = fma(load(x + i * kLanes), load(weights + i * kLanes), sums[i]);
        }
      }
      RT_UNROLL for (size_t i = 0; i < kParts; ++i) store(to + i * kLanes, sums[i]);
    }
  }
}

}  // namespace

// The kernels of generic/depthwise_lines.cpp would add 27 KB to each set.
extern const FloatKernels kFloat{
    .gemm_tile = {.rows = 66, .row_step = 2, .columns = 64, .depth = 384},
    .gemm = multiply,
    .depthwise_tile = {.pixels = 28, .channels = 96},
    .depthwise = depthwise,
    .lines = nullptr,
    .finish = finish,
    .can_requantize = can_requantize};

}  // namespace rt::kernels::RT_ISA
