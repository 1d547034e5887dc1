// Cuts a tile into the strips of strips.h. It takes one panel at a time, whose weights stay in the
// L1 cache for all rows.
#include "kernels/arm/strips.h"
#include "kernels/generic/requantize.h"

namespace rt::kernels::RT_ISA {
namespace {

constexpr size_t kMaxDepth = 1024;
/// How many bytes ahead the first strip of a panel prefetches.
constexpr size_t kLead = 1024;

/// The rows of a panel that are still to do.
struct Panel {
  const uint8_t* inputs;
  size_t input_stride, rows;
  const int8_t* weights;
  size_t weight_bytes;
  int32_t* sums;
  size_t sum_stride;
  bool accumulate;
  /// If this is not null, the sums go here and not to memory.
  Epilogue<kPanelVectors>* epilogue;
  /// The next panel's weights. The strips take turns at the four cache lines of each 16 k.
  uintptr_t next;
  /// To be added to the sums: the epilogue's offsets, less what the flipped inputs have added.
  int32x4_t offsets[kPanelVectors];
};

RT_INLINE Panel panel_of(const IntegerGemm& gemm, size_t index, int32_t* sums) {
  const int8_t* weights = gemm.weights + index * gemm.panel_stride;
  return {.inputs = gemm.inputs,
          .input_stride = gemm.input_stride,
          .rows = gemm.rows,
          .weights = weights,
          .weight_bytes = round_up(gemm.depth, kDepthStep) * kPanel,
          .sums = sums,
          .sum_stride = gemm.panels * kPanel,
          .accumulate = gemm.accumulate,
          .next = reinterpret_cast<uintptr_t>(weights) + gemm.panel_stride};
}

/// Does the next `kRows` rows, and with `kZeroRow` first finds what the flips add. benchmarks/arm
/// looks for the inner loops by this function's name and template arguments.
template <class Kernel, size_t kRows, bool kZeroRow = false>
[[gnu::noinline]] void run_strip(Panel& panel) {
  const uintptr_t prefetch = kZeroRow || (kRows == 1 && Kernel::kFlips == 0)
                                 ? reinterpret_cast<uintptr_t>(panel.weights) + kLead
                                 : panel.next + panel.rows / Kernel::kMaxRows % 4 * kCacheLine;
  typename Strip<kRows, kZeroRow>::Sums sums = {};
  Kernel::sum(Strip<kRows, kZeroRow>{panel.inputs, panel.input_stride, panel.weights,
                                     panel.weights + panel.weight_bytes, prefetch},
              sums);
  if constexpr (kZeroRow) {
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      panel.offsets[i] = subtract(panel.offsets[i], sums[kRows][i]);
    }
  }
  if constexpr (kRows != 0) {
    const Panel own = panel;
    Ints totals[kRows][kPanelVectors];
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
        totals[row][i] = Ints(add(sums[row][i], own.offsets[i]));
      }
    }
    if (own.epilogue != nullptr) {
      own.epilogue->write(totals);
    } else {
      RT_UNROLL for (size_t i = 0; i < kRows * kPanelVectors; ++i) {
        int32_t* to = own.sums + i / kPanelVectors * own.sum_stride + i % kPanelVectors * kLanes;
        const int32x4_t total = totals[i / kPanelVectors][i % kPanelVectors].raw;
        vst1q_s32(to, own.accumulate ? add(total, vld1q_s32(to)) : total);
      }
      panel.sums += kRows * own.sum_stride;
    }
    panel.inputs += kRows * own.input_stride;
    panel.rows -= kRows;
  }
}

/// What whole strips leave over goes in pairs of rows.
template <class Kernel>
RT_INLINE void run_rows(Panel& panel) {
  while (panel.rows >= Kernel::kMaxRows) run_strip<Kernel, Kernel::kMaxRows>(panel);
  if constexpr (Kernel::kMaxRows > 2) {
    while (panel.rows >= 2) run_strip<Kernel, 2>(panel);
  }
}

template <auto kRunPanel>
void multiply(const IntegerGemm& gemm) {
  for (size_t index = 0; index < gemm.panels; ++index) {
    Panel panel = panel_of(gemm, index, gemm.sums + index * kPanel);
    kRunPanel(panel);
  }
}

template <auto kRunPanel>
void multiply_fused(const IntegerGemm& gemm, const OutputStage& stage, const SumTile& tile) {
  const Requantizer requantizer(stage);
  for (size_t column = 0; column < tile.columns; column += kPanel) {
    Epilogue<kPanelVectors> epilogue(requantizer, stage, tile, column);
    Panel panel = panel_of(gemm, column / kPanel, nullptr);
    panel.epilogue = &epilogue;
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) panel.offsets[i] = epilogue.offsets[i].raw;
    kRunPanel(panel);
  }
}

template <auto kRunPanel>
constexpr IntegerGemmKernel gemm_of(size_t rows, size_t row_step,
                                    decltype(IntegerGemmKernel::pack) pack) {
  return {.tile = {.rows = rows, .row_step = row_step, .columns = 128, .depth = kMaxDepth},
          .multiply = multiply<kRunPanel>,
          .pack = pack,
          .packed_size = 1,
          .multiply_fused = multiply_fused<kRunPanel>,
          .fused_step = kPanel};
}

#if defined(RT_I8MM)
/// An odd row at the end stays as it is.
void zip_inputs(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  for (; rows >= 2; rows -= 2, inputs += 2 * stride) {
    for (size_t k = 0; k < depth; k += kDepthStep, packed += 2 * kDepthStep) {
      const uint64x2_t upper = vreinterpretq_u64_u8(vld1q_u8(inputs + k));
      const uint64x2_t lower = vreinterpretq_u64_u8(vld1q_u8(inputs + stride + k));
      vst1q_u8(packed, vreinterpretq_u8_u64(vzip1q_u64(upper, lower)));
      vst1q_u8(packed + kDepthStep, vreinterpretq_u8_u64(vzip2q_u64(upper, lower)));
    }
  }
  if (rows != 0) __builtin_memcpy(packed, inputs, depth);
}

void zip_weights(const int8_t* weights, size_t bytes, int8_t* to) {
  for (const int8_t* end = weights + bytes; weights != end; weights += 2 * kBlock) {
    RT_UNROLL for (size_t i = 0; i < kBlock; i += 16) {
      const int32x4_t first = vreinterpretq_s32_s8(vld1q_s8(weights + i));
      const int32x4_t second = vreinterpretq_s32_s8(vld1q_s8(weights + kBlock + i));
      vst1q_s8(to, vreinterpretq_s8_s32(vzip1q_s32(first, second)));
      vst1q_s8(to + 16, vreinterpretq_s8_s32(vzip2q_s32(first, second)));
      to += 32;
    }
  }
}

/// Zips the panel once for all pairs of rows. A single row takes the weights as they are.
void run_panel(Panel& panel) {
  alignas(kCacheLine) int8_t zipped[kMaxDepth * kPanel];
  if (panel.rows >= 2) {
    const int8_t* weights = panel.weights;
    zip_weights(weights, panel.weight_bytes, zipped);
    panel.weights = zipped;
    run_rows<Matrices>(panel);
    panel.weights = weights;
  }
  if (panel.rows != 0) run_strip<Dots, 1>(panel);
}

constexpr IntegerGemmKernel kGemm = gemm_of<run_panel>(96, Matrices::kMaxRows, zip_inputs);
#else
template <class Kernel>
void flip_inputs(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  const uint8x16_t flips = vreinterpretq_u8_u64(vdupq_n_u64(Kernel::kFlips));
  for (size_t row = 0; row < rows; ++row, inputs += stride) {
    for (size_t k = 0; k < depth; k += kDepthStep, packed += kDepthStep) {
      vst1q_u8(packed, veorq_u8(vld1q_u8(inputs + k), flips));
    }
  }
}

/// An odd row shares its strip with the row of zeros, so a single row reads the weights only once.
template <class Kernel>
void run_panel(Panel& panel) {
  constexpr size_t kOddRows = Kernel::kMaxRows > 1 ? 1 : 0;
  (panel.rows % 2 != 0 ? run_strip<Kernel, kOddRows, true> : run_strip<Kernel, 0, true>)(panel);
  run_rows<Kernel>(panel);
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm = gemm_of<run_panel<Kernel>>(64, Kernel::kMaxRows,
                                                               flip_inputs<Kernel>);
#endif

}  // namespace

extern const IntegerKernels kInteger {
#if defined(RT_I8MM)
  .gemm = {kGemm, kGemm, kGemm, kGemm},
#elif defined(RT_DOTPROD)
  .gemm = {kGemm<Dots>, kGemm<Dots>, kGemm<Dots>, kGemm<Dots>},
#else
  .gemm = {kGemm<Widening<2>>, kGemm<Widening<2>>, kGemm<Widening<2>>, kGemm<Widening<4>>},
#endif
  .depthwise_tile = {.pixels = 28, .channels = 96}, .depthwise = integer_depthwise
};

}  // namespace rt::kernels::RT_ISA
