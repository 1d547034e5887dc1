// The inner loops of the x86 integer GEMM. Each kernel adds the products of a strip to sums that
// are in registers, and says how many rows and panels of those fit.
#pragma once

#include "kernels/x86/vector.h"

namespace rt::kernels::RT_ISA {

/// How many panels this many vectors of sums in a row reach into.
template <size_t kVectors>
inline constexpr size_t kPanelsOf = divide_up(kVectors, kPanelVectors);

/// Some rows of a few panels, over a depth at which their weights stay in the L1 cache. The strides
/// of the operands count bytes.
struct Strip {
  const uint8_t* inputs;
  size_t input_stride;
  const int8_t* weights;
  size_t panel_stride;
  size_t depth;
  /// The strip prefetches from this address, which moves on by `prefetch_step` for every 16 k, and
  /// from the same place in the panels that follow.
  uintptr_t prefetch;
  size_t prefetch_step, prefetch_stride;

  /// Vector `index` of those that lie side by side, `offset` bytes into each panel.
  RT_INLINE Vector load_weights(size_t offset, size_t index) const {
    return pinned(load_vector(weights + index / kPanelVectors * panel_stride + offset +
                              index % kPanelVectors * sizeof(Vector)));
  }
  RT_INLINE Vector load_inputs(size_t row, size_t offset) const {
    return pinned(broadcast_four(inputs + row * input_stride + offset));
  }
  /// Takes one of `kParts` parts of a step. Several panels would crowd the L1 cache.
  template <size_t kVectors, size_t kParts>
  RT_INLINE void prefetch_part() {
    RT_UNROLL for (size_t panel = 0; panel < kPanelsOf<kVectors>; ++panel) {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch + panel * prefetch_stride), 0,
                         kWide ? 2 : 3);
    }
    prefetch += prefetch_step / kParts;
    // Or the compiler works out anew after the loop where this has got to.
    asm("" : "+r"(prefetch));
  }
  /// A step is up to four cache lines. The fewer the rows, the fewer strips there are to share it.
  template <size_t kRows, size_t kVectors>
  RT_INLINE void prefetch_whole_step() {
    constexpr size_t kLines = kRows == 1 ? 4 : kWide && kRows < 6 ? 2 : 1;
    RT_UNROLL for (size_t line = 0; line < kLines; ++line) prefetch_part<kVectors, kLines>();
  }
};

#if defined(RT_VNNI)
/// Multiplies four bytes of each row, from `offset` on, with one vector of weights for each sum.
template <size_t kRows, size_t kVectors>
RT_INLINE void add_dots(const Strip& strip, size_t offset, Vector (&sums)[kRows][kVectors]) {
  Vector weights[kVectors];
  RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    weights[i] = strip.load_weights(offset * kPanel, i);
  }
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    const Vector x = strip.load_inputs(row, offset);
    RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      sums[row][i] = dot_bytes(sums[row][i], x, weights[i]);
    }
  }
}

/// A dot product takes up to five cycles and two start in each, so it needs ten sums or more.
struct ByteDots {
  static constexpr size_t kMaxRows = 6;
  static constexpr size_t kMaxPanels = kWide ? 4 : 1;
  static constexpr size_t kMaxDepth = kWide ? 384 : 768;
  static constexpr size_t kInputSize = 1;
  static constexpr bool kWidens = false;

  template <size_t kRows, size_t kVectors>
  RT_INLINE static void add(Strip& strip, Vector (&sums)[kRows][kVectors]) {
    for (const uint8_t* end = strip.inputs + strip.depth / 16 * 16; strip.inputs < end;
         strip.inputs += 16, strip.weights += 16 * kPanel) {
      strip.prefetch_whole_step<kRows, kVectors>();
      RT_UNROLL for (size_t k = 0; k < 16; k += 4) add_dots(strip, k, sums);
    }
  }

  /// Goes on after add(), which takes only whole steps of 16.
  template <size_t kRows, size_t kVectors>
  RT_INLINE static void add_rest(const Strip& strip, Vector (&sums)[kRows][kVectors]) {
    for (size_t k = 0; k < strip.depth % 16; k += 4) add_dots(strip, k, sums);
  }
};
#else
/// vpmaddubsw adds two products into a saturating int16. The weights' headroom says how many such
/// results fit one int16 before they must be widened.
template <size_t kHeadroom>
struct WithHeadroom {
  static constexpr size_t kMaxRows = kWide ? 6 : 3;
  static constexpr size_t kMaxPanels = kWide ? 4 : 1;
  static constexpr size_t kMaxDepth = kWide ? 384 : 768;
  static constexpr size_t kInputSize = 1;
  static constexpr bool kWidens = false;

  template <size_t kRows, size_t kVectors>
  RT_INLINE static void add(Strip& strip, Vector (&sums)[kRows][kVectors]) {
    const int8_t* panels[kMaxPanels] = {};
    RT_UNROLL for (size_t i = 0; i < kPanelsOf<kVectors>; ++i) {
      panels[i] = strip.weights + i * strip.panel_stride;
    }
    const uint8_t* end = strip.inputs + strip.depth;
    for (; end - strip.inputs > 8; strip.inputs += 16) {
      strip.prefetch_whole_step<kRows, kVectors>();
      add_step<16>(strip, panels, sums);
      RT_UNROLL for (size_t i = 0; i < kPanelsOf<kVectors>; ++i) panels[i] += 16 * kPanel;
    }
    // Mobile networks are full of depths such as 24, 40 and 72.
    if (strip.inputs < end) add_step<8>(strip, panels, sums);
  }

  /// Takes the products of the four k from `k` on into the int16 `pairs`.
  RT_INLINE static void take(size_t k, Vector products, Vector& pairs) {
    pairs = k % kHeadroom == 0 ? products : pinned(RT_VECTOR(add_epi16)(pairs, products));
  }
  /// Whether the pairs must be widened after that, in a step of `depth`.
  static constexpr bool is_full(size_t k, size_t depth) {
    return (k + 4) % kHeadroom == 0 || k + 4 == depth;
  }

#if defined(__AVX512BW__)
  /// Holds a row's inputs and reads the weights as operands, which takes the fewest instructions.
  /// That counts where another thread shares the core.
  template <size_t kDepth, size_t kRows, size_t kVectors>
  RT_INLINE static void add_step(const Strip& strip, const int8_t** panels,
                                 Vector (&sums)[kRows][kVectors]) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      Vector x[kDepth / 4];
      RT_UNROLL for (size_t k = 0; k < kDepth; k += 4) x[k / 4] = strip.load_inputs(row, k);
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        // Keeps the compiler from loading the weights once for all rows, or indexing them.
        asm volatile("" : "+r"(panels[i]));
        Vector pairs{};
        RT_UNROLL for (size_t k = 0; k < kDepth; k += 4) {
          take(k, pinned(_mm512_maddubs_epi16(x[k / 4], load_vector(panels[i] + k * kPanel))),
               pairs);
          if (is_full(k, kDepth))
            sums[row][i] = dot_words(sums[row][i], pairs, _mm512_set1_epi16(1));
        }
      }
    }
  }
#else
  /// The int32 and int16 sums, two vectors of weights and two temporaries fill the 16 registers.
  template <size_t kDepth, size_t kRows, size_t kVectors>
  RT_INLINE static void add_step(const Strip& strip, const int8_t** panels,
                                 Vector (&sums)[kRows][kVectors]) {
    // There is no register left for these.
    static constexpr Vector kOnes = {0x1000100010001, 0x1000100010001, 0x1000100010001,
                                     0x1000100010001};
    Vector pairs[kRows][kVectors] = {};
    RT_UNROLL for (size_t k = 0; k < kDepth; k += 4) {
      Vector weights[kVectors];
      RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        weights[i] = pinned(load_vector(*panels + k * kPanel + i * sizeof(Vector)));
      }
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        const Vector x = strip.load_inputs(row, k);
        Vector products[kVectors];
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          products[i] = pinned(_mm256_maddubs_epi16(x, weights[i]));
        }
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) take(k, products[i], pairs[row][i]);
        if (!is_full(k, kDepth)) continue;
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          asm volatile("vpmaddwd %1, %0, %0" : "+x"(pairs[row][i]) : "m"(kOnes));
        }
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          sums[row][i] = add_in_place(sums[row][i], pairs[row][i]);
        }
      }
    }
  }
#endif
};
#endif

}  // namespace rt::kernels::RT_ISA
