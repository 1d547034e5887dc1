// Cuts a tile into the strips of strips.h. It takes one panel at a time, whose weights stay in the
// L1 cache for all rows.
//
// An odd row is a strip of its own, and comes first. Then come the highest strips, and at the end
// one of four or two rows.
#include "kernels/arm/block_table.h"
#include "kernels/arm/strips.h"
#include "kernels/arm/winograd.h"
#include "kernels/generic/requantize.h"

namespace rt::kernels::RT_ISA {
namespace {

/// How many bytes ahead a panel's first strip prefetches, if it has only one row.
constexpr size_t kLead = 1024;

/// The rows of a panel, or of its first half, that are still to do.
template <size_t kVectors>
struct Panel {
  RT_INLINE Panel(const IntegerGemm& gemm, size_t index)
      : inputs(gemm.inputs),
        input_stride(gemm.input_stride),
        rows(gemm.rows),
        weights(gemm.weights + index * gemm.panel_stride),
        weight_bytes(round_up(gemm.depth, kStep) * kPanel),
        lead(gemm.panel_stride),
        sums(gemm.sums + index * kPanel),
        sum_stride(gemm.panels * kPanel),
        accumulate(gemm.accumulate) {}

  /// Takes the sums of the next rows.
  template <size_t kRows>
  RT_INLINE void write(const int32x4_t (&totals)[kRows][kVectors]) {
    if (epilogue != nullptr) return epilogue->write(totals);
    // Copies, which no store can change.
    int32_t* to = sums;
    const size_t step = sum_stride;
    sums += kRows * step;
    const auto store_all = [&](bool adds) RT_INLINE_LAMBDA {
      RT_UNROLL for (size_t row = 0; row < kRows; ++row, to += step) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          const int32x4_t total = totals[row][i];
          vst1q_s32(to + i * kLanes, adds ? add(total, vld1q_s32(to + i * kLanes)) : total);
        }
      }
    };
    accumulate ? store_all(true) : store_all(false);
  }

  const uint8_t* inputs;
  size_t input_stride, rows;
  const int8_t* weights;
  size_t weight_bytes;
  /// From the weights to those of the next panel, which are prefetched.
  size_t lead;
  int32_t* sums;
  size_t sum_stride;
  bool accumulate;
  /// If this is not null, the sums go here and not to memory.
  Epilogue<kVectors>* epilogue = nullptr;
  /// To be added to the sums: the epilogue's offsets, less what the flipped inputs have added.
  int32x4_t offsets[kVectors] = {};
};

/// Does the odd row if `kRows` is 1, and with `kZeroRow` also finds what the flips add. A single
/// row so reads the weights only once.
template <class Kernel, size_t kRows, bool kZeroRow, size_t kVectors>
[[gnu::noinline]] void run_first_strip(Panel<kVectors>& panel) {
  static constexpr int32x4_t kZeros[Kernel::kParts * kVectors] = {};
  Strip<kRows, kVectors, kZeroRow> strip{panel.inputs, panel.weights,
                                         panel.weights + panel.weight_bytes, kLead};
  typename decltype(strip)::Sums sums;
  Kernel::sum(strip, kZeros, sums);
  if constexpr (kZeroRow) {
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      panel.offsets[i] = subtract(panel.offsets[i], sums[kRows][i]);
    }
  }
  if constexpr (kRows != 0) {
    int32x4_t totals[1][kVectors];
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) totals[0][i] =
        add(sums[0][i], panel.offsets[i]);
    panel.write(totals);
    panel.inputs += panel.input_stride;
    --panel.rows;
  }
}

/// Does as many strips of `kRows` as there are, and then the lower ones.
template <class Kernel, size_t kRows, size_t kVectors>
[[gnu::noinline]] void run_strips(Panel<kVectors>& panel, const int32x4_t* start) {
  const uint8_t* inputs = panel.inputs;
  const int8_t* weights = panel.weights;
  const size_t input_bytes = kRows * panel.input_stride;
  // The strips take turns at prefetching the two cache lines of each step.
  Strip<kRows, kVectors, false> strip{.end = weights + panel.weight_bytes, .lead = panel.lead};
  size_t rows = panel.rows;
  for (; rows >= kRows; rows -= kRows, inputs += input_bytes) {
    strip.inputs = inputs;
    strip.weights = weights;
    typename decltype(strip)::Sums sums;
    Kernel::sum(strip, start, sums);
    panel.write(sums);
    strip.lead ^= kCacheLine;
  }
  if constexpr (kRows > 2) {
    if (rows == 0) return;
    panel.inputs = inputs;
    panel.rows = rows;
    panel.lead = strip.lead;
    run_strips<Kernel, kRows - 2>(panel, start);
  }
}

template <class Kernel, size_t kVectors>
RT_INLINE void run_other_strips(Panel<kVectors>& panel) {
  if (panel.rows == 0) return;
  int32x4_t start[Kernel::kParts * kVectors];
  RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    Kernel::spread(panel.offsets[i], start + i * Kernel::kParts);
  }
  run_strips<Kernel, Kernel::kMaxRows>(panel, start);
}

#if defined(RT_I8MM)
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
template <class Kernel, size_t kVectors>
void run_panel(Panel<kVectors>& panel, bool /*shifted*/) {
  if (panel.rows % 2 != 0) run_first_strip<Dots, 1, false>(panel);
  if (panel.rows == 0) return;
  alignas(kCacheLine) int8_t zipped[kMaxDepth * kPanel];
  zip_weights(panel.weights, panel.weight_bytes, zipped);
  const int8_t* weights = panel.weights;
  // The lead still ends at the next panel, but starts from the copy.
  panel.lead += reinterpret_cast<uintptr_t>(weights) - reinterpret_cast<uintptr_t>(zipped);
  panel.weights = zipped;
  run_other_strips<Kernel>(panel);
  panel.weights = weights;
}
#else
template <class Kernel, size_t kVectors>
RT_INLINE void run_panel(Panel<kVectors>& panel, bool shifted) {
  // Where all strips have one row, none has room for the row of zeros.
  constexpr size_t kOddRows = Kernel::kMaxRows > 1 ? 1 : 0;
  const bool odd = panel.rows % 2 != 0;
  if (!shifted) {
    odd ? run_first_strip<Kernel, kOddRows, true>(panel) : run_first_strip<Kernel, 0, true>(panel);
  } else if (odd) {
    run_first_strip<Kernel, 1, false>(panel);
  }
  run_other_strips<Kernel>(panel);
}
#endif

template <class Kernel>
void multiply(const IntegerGemm& gemm) {
  if (gemm.depth == 0) {
    if (!gemm.accumulate) __builtin_memset(gemm.sums, 0, gemm.rows * gemm.panels * kPanel * 4);
    return;
  }
  for (size_t index = 0; index < gemm.panels; ++index) {
    Panel<kPanelVectors> panel(gemm, index);
    run_panel<Kernel>(panel, gemm.shifted);
  }
}

/// Takes the columns from `column` on, as many vectors at a time as they fill.
template <class Kernel, size_t kVectors>
RT_INLINE void fuse_columns(const IntegerGemm& gemm, const Requantizer& requantizer,
                            const OutputStage& stage, const SumTile& tile, size_t column) {
  for (; column + kVectors * kLanes <= tile.columns; column += kVectors * kLanes) {
    Epilogue<kVectors> epilogue(requantizer, stage, tile, column);
    // For fewer rows, the search for shortcuts takes longer than they save.
    if (gemm.rows >= 16) epilogue.bound_sums(gemm.depth);
    Panel<kVectors> panel(gemm, column / kPanel);
    panel.epilogue = &epilogue;
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) panel.offsets[i] = epilogue.offsets[i].raw;
    run_panel<Kernel>(panel, false);
  }
  if constexpr (kVectors == kPanelVectors) {
    fuse_columns<Kernel, kVectors / 2>(gemm, requantizer, stage, tile, column);
  }
}

template <class Kernel>
void multiply_fused(const IntegerGemm& gemm, const OutputStage& stage, const SumTile& tile) {
  fuse_columns<Kernel, kPanelVectors>(gemm, Requantizer(stage), stage, tile, 0);
}

/// Packs as many strips of `kRows` as there are, and then the lower ones.
template <uint64_t kFlips, size_t kRows>
RT_INLINE void pack_strips(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                           uint8_t* packed) {
  for (; rows >= kRows; rows -= kRows, inputs += kRows * stride) {
    for (size_t k = 0; k < depth; k += 2 * kStep, packed += 2 * kStep * kRows) {
      uint64x2_t x[kRows];
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        x[row] = vreinterpretq_u64_u8(vld1q_u8(inputs + row * stride + k));
      }
      RT_UNROLL for (uint64x2_t& each : x) each ^= kFlips;
      uint64x2_t zipped[kRows];
      RT_UNROLL for (size_t i = 0; i < kRows; ++i) {
        zipped[i] =
            kRows == 1 ? x[0] : zip_halves(x[2 * i % kRows], x[(2 * i + 1) % kRows], 2 * i / kRows);
      }
      RT_UNROLL for (size_t i = 0; i < kRows; ++i) {
        vst1q_u8(packed + i * 2 * kStep, vreinterpretq_u8_u64(zipped[i]));
      }
    }
  }
  if constexpr (kRows > 2) pack_strips<kFlips, kRows - 2>(inputs, stride, rows, depth, packed);
}

template <class Kernel>
void pack(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  const size_t odd = rows % 2;
  pack_strips<Kernel::kFlips, 1>(inputs, stride, odd, depth, packed);
  if (rows == odd) return;
  pack_strips<Kernel::kFlips, Kernel::kMaxRows>(inputs + odd * stride, stride, rows - odd, depth,
                                                packed + odd * depth);
}

template <class Kernel>
constexpr IntegerGemmKernel kGemm{
    .tile = {.rows = 102, .row_step = Kernel::kMaxRows, .columns = 256, .depth = kMaxDepth},
    .multiply = multiply<Kernel>,
    .pack = pack<Kernel>,
    .packed_size = 1,
    .multiply_fused = multiply_fused<Kernel>,
    .fused_step = kPanel / 2,
    .input_shift = Kernel::kFlips == 0x80808080'80808080 ? 128 : 0};

#if defined(RT_I8MM)
constexpr IntegerGemmKernel kAnyWeights = kGemm<Matrices>, kWithHeadroom = kAnyWeights;
constexpr const PackedDepthwiseKernels* kDepthwise = &dotprod::kPackedDepthwise;
#elif defined(RT_DOTPROD)
constexpr IntegerGemmKernel kAnyWeights = kGemm<Dots>, kWithHeadroom = kAnyWeights;
constexpr const PackedDepthwiseKernels* kDepthwise = &kPackedDepthwise;
#else
constexpr IntegerGemmKernel kAnyWeights = kGemm<Widening<2>>, kWithHeadroom = kGemm<Widening<4>>;
constexpr const PackedDepthwiseKernels* kDepthwise = &kPackedDepthwise;
#endif

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kAnyWeights, kAnyWeights, kAnyWeights, kWithHeadroom},
                                     .depthwise_tile = {.pixels = 28, .channels = 96},
                                     .depthwise = neon::integer_depthwise,
                                     .winograd = kWinogradIfAny,
                                     .packed_blocks = &kPackedBlocks,
                                     .packed_depthwise = kDepthwise};

}  // namespace rt::kernels::RT_ISA
