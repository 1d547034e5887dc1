// Cuts a tile into the strips of strips.h. It takes one panel at a time, whose weights stay in the
// L1 cache for all rows.
#include "kernels/arm/strips.h"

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
  /// The next panel's weights. The strips take turns at the four cache lines of each 16 k.
  uintptr_t next;
  /// What the flipped inputs add to each sum.
  int32x4_t excess[kPanelVectors];
};

RT_INLINE Panel panel_of(const IntegerGemm& gemm, size_t index) {
  const int8_t* weights = gemm.weights + index * gemm.panel_stride;
  return {.inputs = gemm.inputs,
          .input_stride = gemm.input_stride,
          .rows = gemm.rows,
          .weights = weights,
          .weight_bytes = round_up(gemm.depth, kDepthStep) * kPanel,
          .sums = gemm.sums + index * kPanel,
          .sum_stride = gemm.panels * kPanel,
          .accumulate = gemm.accumulate,
          .next = reinterpret_cast<uintptr_t>(weights) + gemm.panel_stride};
}

/// Does the next `kRows` rows, and with `kZeroRow` first finds the excess. benchmarks/arm looks for
/// the inner loops by this function's name and template arguments.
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
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) panel.excess[i] = sums[kRows][i];
  }
  const Panel own = panel;
  RT_UNROLL for (size_t row = 0; row != kRows; ++row) {
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      int32_t* to = own.sums + row * own.sum_stride + 4 * i;
      const int32x4_t sum =
          Kernel::kFlips != 0 ? subtract(sums[row][i], own.excess[i]) : sums[row][i];
      vst1q_s32(to, own.accumulate ? add(sum, vld1q_s32(to)) : sum);
    }
  }
  panel.inputs += kRows * own.input_stride;
  panel.sums += kRows * own.sum_stride;
  panel.rows -= kRows;
}

/// What whole strips leave over goes in pairs of rows.
template <class Kernel>
RT_INLINE void run_rows(Panel& panel) {
  while (panel.rows >= Kernel::kMaxRows) run_strip<Kernel, Kernel::kMaxRows>(panel);
  if constexpr (Kernel::kMaxRows > 2) {
    while (panel.rows >= 2) run_strip<Kernel, 2>(panel);
  }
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

/// Zips each panel once for all pairs of rows. A single row takes the weights as they are.
void multiply(const IntegerGemm& gemm) {
  alignas(kCacheLine) int8_t zipped[kMaxDepth * kPanel];
  for (size_t index = 0; index < gemm.panels; ++index) {
    Panel panel = panel_of(gemm, index);
    if (panel.rows >= 2) {
      const int8_t* weights = panel.weights;
      zip_weights(weights, panel.weight_bytes, zipped);
      panel.weights = zipped;
      run_rows<Matrices>(panel);
      panel.weights = weights;
    }
    if (panel.rows != 0) run_strip<Dots, 1>(panel);
  }
}

constexpr IntegerGemmKernel kGemm{
    {.rows = 96, .row_step = Matrices::kMaxRows, .columns = 128, .depth = kMaxDepth},
    multiply,
    zip_inputs,
    1};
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
void multiply(const IntegerGemm& gemm) {
  constexpr size_t kOddRows = Kernel::kMaxRows > 1 ? 1 : 0;
  for (size_t index = 0; index < gemm.panels; ++index) {
    Panel panel = panel_of(gemm, index);
    (panel.rows % 2 != 0 ? run_strip<Kernel, kOddRows, true> : run_strip<Kernel, 0, true>)(panel);
    run_rows<Kernel>(panel);
  }
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm{
    {.rows = 64, .row_step = Kernel::kMaxRows, .columns = 128, .depth = kMaxDepth},
    multiply<Kernel>,
    flip_inputs<Kernel>,
    1};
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
