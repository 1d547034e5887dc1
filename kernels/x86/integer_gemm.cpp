// Cuts a tile into the strips of strips.h. Without VNNI there is no exact dot product of bytes, so
// the kernel follows the weights' headroom, and where they have none it widens both operands first.
#include "kernels/x86/products.h"
#include "kernels/x86/strips.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Also moves the strip on to the next rows.
template <class Kernel, size_t kRows, size_t kVectors>
RT_INLINE void run_strip(Strip& strip) {
  Vector sums[kRows][kVectors];
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const int32_t* from = strip.sums + row * strip.sum_stride + i * kSumLanes;
      sums[row][i] = strip.accumulate ? load(from) : Vector{};
    }
  }
  Strip moving = strip;
  Kernel::add(moving, sums);
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      store(strip.sums + row * strip.sum_stride + i * kSumLanes, sums[row][i]);
    }
  }
  strip.prefetch = moving.prefetch;
  strip.inputs += kRows * strip.input_stride;
  strip.sums += kRows * strip.sum_stride;
}

/// What whole strips leave over goes in powers of two.
template <class Kernel, size_t kPanels, size_t kRows = Kernel::kMaxRows>
RT_INLINE void run_rows(Strip& strip, size_t rows) {
  for (; rows >= kRows; rows -= kRows) run_strip<Kernel, kRows, kPanels * kPanelVectors>(strip);
  if constexpr (kRows > 1)
    run_rows<Kernel, kPanels, (kRows > 4 ? 4 : kRows > 2 ? 2 : 1)>(strip, rows);
}

template <class Kernel>
size_t count_strips(size_t rows) {
  return (rows + Kernel::kMaxRows - 1) / Kernel::kMaxRows;
}

/// Gives the strip a copy of its weights as int16, once for all rows.
template <size_t kPanels>
RT_INLINE void widen_strip(Strip& strip, Vector* wide) {
  constexpr size_t kParts = 2 * kPanelVectors;
  const size_t blocks = (strip.depth + 3) / 4;
  for (size_t panel = 0; panel < kPanels; ++panel) {
    for (size_t block = 0; block < blocks; ++block) {
      const int8_t* from = strip.weights + panel * strip.panel_stride + block * 4 * kPanel;
      RT_UNROLL for (size_t part = 0; part < kParts; ++part) {
        wide[(panel * blocks + block) * kParts + part] = widen_weights(from, part);
      }
    }
  }
  strip.weights = reinterpret_cast<const int8_t*>(wide);
  strip.panel_stride = blocks * kParts * sizeof(Vector);
}

/// Takes the weights from `panel` on a piece at a time, and each piece only once.
template <class Kernel, size_t kPanels>
void multiply_panels(const IntegerGemm& gemm, size_t panel) {
  // All the strips of one piece together prefetch the next.
  const size_t strips = count_strips<Kernel>(gemm.rows);
  const size_t prefetch_step = 16 * kPanel / strips;
  Vector wide[Kernel::kWidens ? kPanels * kPanelVectors * Kernel::kMaxDepth / 2 : 1];
  for (; panel + kPanels <= gemm.panels; panel += kPanels) {
    const int8_t* first = gemm.weights + panel * gemm.panel_stride;
    size_t k = 0;
    do {
      const size_t depth = gemm.depth - k < Kernel::kMaxDepth ? gemm.depth - k : Kernel::kMaxDepth;
      size_t next = k + depth < gemm.depth ? (k + depth) * kPanel : kPanels * gemm.panel_stride;
      // A lone strip of a lone panel reads one stream, and stays closer.
      if (kPanels == 1 && strips == 1 && depth > 128) next = (k + 128) * kPanel;
      Strip strip{.inputs = gemm.inputs + (Kernel::kWidens ? 2 * k : k),
                  .input_stride = gemm.input_stride,
                  .weights = first + k * kPanel,
                  .panel_stride = gemm.panel_stride,
                  .depth = depth,
                  .sums = gemm.sums + panel * kPanel,
                  .sum_stride = gemm.panels * kPanel,
                  .accumulate = gemm.accumulate || k != 0,
                  .prefetch = reinterpret_cast<uintptr_t>(first) + next,
                  .prefetch_step = prefetch_step,
                  .prefetch_stride = gemm.panel_stride};
      if constexpr (Kernel::kWidens) widen_strip<kPanels>(strip, wide);
      run_rows<Kernel, kPanels>(strip, gemm.rows);
      k += depth;
    } while (k < gemm.depth);
  }
  if constexpr (kPanels > 1) {
    if (panel < gemm.panels) multiply_panels<Kernel, kPanels / 2>(gemm, panel);
  }
}

template <class Kernel>
void multiply(const IntegerGemm& gemm) {
  multiply_panels<Kernel, Kernel::kMaxPanels>(gemm, 0);
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm{
    {.rows = 66, .row_step = Kernel::kMaxRows, .columns = 64, .depth = 4608}, multiply<Kernel>};

#if !defined(RT_VNNI)
void widen_inputs(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                  uint8_t* packed) {
  auto* to = reinterpret_cast<int16_t*>(packed);
  for (size_t row = 0; row < rows; ++row, inputs += stride, to += depth) {
    for (size_t k = 0; k < depth; k += kWordLanes) {
      store_words(to + k, load_words(inputs + k, depth - k), depth - k);
    }
  }
}

constexpr IntegerGemmKernel kWidenedGemm{
    {.rows = 64, .row_step = Words::kMaxRows, .columns = 64, .depth = 1536},
    multiply<Words>,
    widen_inputs,
    sizeof(int16_t)};
#endif

}  // namespace

void multiply_words(const WordGemm& gemm) {
  const size_t panel_bytes = gemm.depth * kPanel * sizeof(int16_t);
  Strip strip{.inputs = reinterpret_cast<const uint8_t*>(gemm.inputs),
              .input_stride = gemm.input_stride * sizeof(int16_t),
              .weights = reinterpret_cast<const int8_t*>(gemm.weights),
              .panel_stride = panel_bytes,
              .depth = gemm.depth,
              .sums = gemm.sums,
              .sum_stride = gemm.panels * kPanel,
              .accumulate = gemm.accumulate,
              .prefetch = reinterpret_cast<uintptr_t>(gemm.weights) + gemm.panels * panel_bytes,
              .prefetch_step = 16 * kPanel * sizeof(int16_t) / count_strips<Words>(gemm.rows),
              .prefetch_stride = panel_bytes};
  if (Words::kMaxPanels == 1 || gemm.panels == 1) {
    run_rows<Words, 1>(strip, gemm.rows);
  } else {
    run_rows<Words, Words::kMaxPanels>(strip, gemm.rows);
  }
}

extern const IntegerKernels kInteger {
#if defined(RT_VNNI)
  .gemm = {kGemm<Bytes>, kGemm<Bytes>, kGemm<Bytes>, kGemm<Bytes>},
#else
  .gemm = {kWidenedGemm, kGemm<WithHeadroom<4> >, kGemm<WithHeadroom<8> >,
           kGemm<WithHeadroom<16> >},
#endif
  .depthwise_tile = {.pixels = 28, .channels = 192}, .depthwise = integer_depthwise,
  .winograd = &kWinograd, .blocks = &kBlocks
};

}  // namespace rt::kernels::RT_ISA
