// Block products: the strips of strips.h, stopped after each block to scale their sums.
#include "kernels/x86/blocks.h"
#include "kernels/x86/products.h"
#include "kernels/x86/strips.h"

namespace rt::kernels::RT_ISA {
namespace {

/// How many bytes ahead the first reader of a panel prefetches. The next panel follows directly.
constexpr size_t kAhead = 2048;
constexpr size_t kLine = 64;
/// With one vector to a panel, it takes several panels for an input to serve several dot products.
constexpr size_t kMaxPanels = kWide ? 4 : 1;

RT_INLINE void prefetch(const void* from, size_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(from) + offset));
}

RT_INLINE size_t length_of_block(const BlockPanel& panel, size_t k) {
  return smaller(panel.depth - k, panel.block);
}

RT_INLINE Vector times(Vector x, int32_t factor) {
  return RT_VECTOR(mullo_epi32)(x, RT_VECTOR(set1_epi32)(factor));
}

RT_INLINE void add_scaled(Vector sum, const float* weight_scales, float input_scale, float* total) {
  const auto scale =
      RT_VECTOR(mul_ps)(RT_VECTOR(loadu_ps)(weight_scales), RT_VECTOR(set1_ps)(input_scale));
  const auto before = RT_VECTOR(loadu_ps)(total);
  RT_VECTOR(storeu_ps)(total, RT_VECTOR(fmadd_ps)(RT_VECTOR(cvtepi32_ps)(sum), scale, before));
}

RT_INLINE Strip strip_at(const BlockRows& rows, const BlockPanel& panel, size_t row) {
  Strip strip{};
  strip.inputs = rows.bytes + row * panel.depth;
  strip.input_stride = panel.depth;
  strip.weights = static_cast<const int8_t*>(panel.weights);
  return strip;
}

/// Takes the row of ones along with the first row, and leaves the negated sums of the weights. A
/// product with one row waits for memory, so they cost it no time and need no place in the file.
template <class Kernel>
void run_first_row(const BlockRows rows, const BlockPanel panel, int32_t* weight_sums,
                   float* totals) {
  Strip strip = strip_at(rows, panel, 0);
  strip.depth = kDepthStep;
  for (size_t k = 0, index = 0; k < panel.depth; ++index) {
    prefetch(panel.scales + index * kPanel, kAhead / 4);
    Vector sums[2][kPanelVectors] = {};
    for (const size_t end = k + length_of_block(panel, k); k < end; k += kDepthStep) {
      RT_UNROLL for (size_t line = 1; line < 4; ++line) {
        prefetch(strip.weights, kAhead + line * kLine);
      }
      Strip step = strip;
      step.prefetch = reinterpret_cast<uintptr_t>(strip.weights) + kAhead;
      Kernel::add(step, sums);
      strip.inputs += kDepthStep;
      strip.weights += kDepthStep * kPanel;
    }
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      const size_t n = i * kSumLanes;
      const Vector negated = RT_VECTOR(sub_epi32)(Vector{}, sums[0][i]);
      store_vector(weight_sums + index * kPanel + n, negated);
      add_scaled(RT_VECTOR(add_epi32)(sums[1][i], times(negated, rows.zeros[index])),
                 panel.scales + index * kPanel + n, rows.scales[index], totals + n);
    }
  }
}

/// The rows from `first` on. Together, their strips prefetch the next panels.
template <class Kernel, size_t kPanels, size_t kRows>
void run_rows(const BlockRows rows, const BlockPanel panel, const int32_t* weight_sums,
              BlockTotals totals, size_t first) {
  constexpr size_t kVectors = kPanels * kPanelVectors;
  const size_t panel_bytes = panel.depth * kPanel;
  const size_t prefetch_step = kDepthStep * kPanel * kRows / rows.count;
  uintptr_t next = reinterpret_cast<uintptr_t>(panel.weights) + kPanels * panel_bytes;
  for (; first + kRows <= rows.count; first += kRows) {
    Strip strip = strip_at(rows, panel, 1 + first);
    strip.panel_stride = strip.prefetch_stride = panel_bytes;
    strip.prefetch = next;
    strip.prefetch_step = prefetch_step;
    for (size_t k = 0, index = 0; k < panel.depth; k += panel.block, ++index) {
      const size_t own = first * rows.blocks + index;
      const auto term = [&](size_t i) RT_INLINE_LAMBDA {
        return (i / kPanelVectors * rows.blocks + index) * kPanel + i % kPanelVectors * kSumLanes;
      };
      Vector sums[kRows][kVectors];
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          sums[row][i] =
              times(load_vector(weight_sums + term(i)), rows.zeros[own + row * rows.blocks]);
        }
      }
      strip.weights = static_cast<const int8_t*>(panel.weights) + k * kPanel;
      strip.depth = length_of_block(panel, k);
      Kernel::add(strip, sums);
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        const float input_scale = rows.scales[own + row * rows.blocks];
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          add_scaled(sums[row][i], panel.scales + term(i), input_scale,
                     totals.data + (first + row) * totals.stride + i * kSumLanes);
        }
      }
    }
    next = strip.prefetch;
  }
  if constexpr (kRows > 1) {
    if (first < rows.count) {
      run_rows<Kernel, kPanels, kRows / 2>(rows, panel, weight_sums, totals, first);
    }
  }
}

RT_INLINE BlockPanel panel_after(BlockPanel panel, size_t count, size_t blocks) {
  panel.weights = static_cast<const int8_t*>(panel.weights) + count * panel.depth * kPanel;
  panel.scales += count * blocks * kPanel;
  return panel;
}

template <class Kernel, size_t kPanels>
void multiply(const BlockRows& rows, BlockPanel panel, size_t count, int32_t* weight_sums,
              BlockTotals totals) {
  for (; count >= kPanels; count -= kPanels, totals.data += kPanels * kPanel) {
    for (size_t i = 0; i < kPanels; ++i) {
      run_first_row<Kernel>(rows, panel_after(panel, i, rows.blocks),
                            weight_sums + i * rows.blocks * kPanel, totals.data + i * kPanel);
    }
    constexpr size_t kRows = kWide && kPanels == 1 ? 8 : Kernel::kMaxRows;
    if (rows.count > 1) run_rows<Kernel, kPanels, kRows>(rows, panel, weight_sums, totals, 1);
    panel = panel_after(panel, kPanels, rows.blocks);
  }
  if constexpr (kPanels > 1) multiply<Kernel, 1>(rows, panel, count, weight_sums, totals);
}

/// The zero points of a block, biased as the nibbles are.
RT_INLINE Vector biased_zeros(const BlockPanel& panel, size_t first) {
  const Vector eight = RT_VECTOR(set1_epi32)(8);
  if (panel.zeros == nullptr) return eight;
#if defined(__AVX512BW__)
  const Vector zeros = _mm512_cvtepi8_epi32(load_128(panel.zeros + first));
#else
  const Vector zeros = _mm256_cvtepi8_epi32(_mm_loadu_si64(panel.zeros + first));
#endif
  return RT_VECTOR(add_epi32)(zeros, eight) & RT_VECTOR(set1_epi32)(15);
}

}  // namespace

/// Here the weights are the unsigned operand, so that a mask is all that unpacks them.
void multiply_nibbles(const BlockRows& rows, const BlockPanel& shared, float* totals) {
  const BlockPanel panel = shared;
  const Vector mask = RT_VECTOR(set1_epi8)(15);
  const Vector signs = RT_VECTOR(set1_epi8)(-128);
  const uint8_t* inputs = rows.bytes + panel.depth;
  const auto* weights = static_cast<const uint8_t*>(panel.weights);
  for (size_t k = 0, index = 0; k < panel.depth; ++index) {
    prefetch(panel.scales + index * kPanel, kAhead / 4);
    if (panel.zeros != nullptr) prefetch(panel.zeros + index * kPanel, kAhead / 8);
    Vector sums[kPanelVectors];
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      sums[i] = times(biased_zeros(panel, index * kPanel + i * kSumLanes), -rows.sums[index]);
    }
    for (const size_t end = k + length_of_block(panel, k); k < end;) {
      Vector pairs[kPanelVectors] = {};
      RT_UNROLL for (size_t line = 0; line < 2; ++line, k += 8, weights += kLine) {
        prefetch(weights, kAhead);
        const Vector low = broadcast_four(inputs + k) ^ signs;
        const Vector high = broadcast_four(inputs + k + 4) ^ signs;
        RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
          const Vector both = load_vector(weights + i * sizeof(Vector));
          const Vector products = RT_VECTOR(add_epi16)(
              RT_VECTOR(maddubs_epi16)(both & mask, low),
              RT_VECTOR(maddubs_epi16)(RT_VECTOR(srli_epi16)(both, 4) & mask, high));
          pairs[i] = RT_VECTOR(add_epi16)(pairs[i], products);
        }
      }
      RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
        sums[i] = dot_words(sums[i], pairs[i], RT_VECTOR(set1_epi16)(1));
      }
    }
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      add_scaled(sums[i], panel.scales + index * kPanel + i * kSumLanes, rows.scales[index],
                 totals + i * kSumLanes);
    }
  }
}

void multiply_blocks([[maybe_unused]] int headroom, const BlockRows& rows, const BlockPanel& first,
                     size_t count, int32_t* weight_sums, BlockTotals totals) {
#if defined(RT_VNNI)
  const auto kernel = multiply<ByteDots, kMaxPanels>;
#else
  const auto kernel = headroom == 16  ? multiply<WithHeadroom<16>, kMaxPanels>
                      : headroom == 8 ? multiply<WithHeadroom<8>, kMaxPanels>
                                      : multiply<WithHeadroom<4>, kMaxPanels>;
#endif
  kernel(rows, first, count, weight_sums, totals);
}

}  // namespace rt::kernels::RT_ISA
