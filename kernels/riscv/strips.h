// The inner loop of the integer products. RISC-V has no dot product, so vwmacc multiplies one input
// by a vector of int16 weights, all of one k.
//
// A word of NK16n4k holds four k of one channel, and shifts take them apart. Segment loads would
// too, but are slow on many cores. A few rows do that as they go. More rows share an unpacked copy,
// in which several panels lie side by side and fill a register of any length.
#pragma once

#include "kernels/packing.h"
#include "kernels/riscv/groups.h"

namespace rt::kernels::RT_ISA {

/// Six rows of four registers leave eight for the weights, or for the epilogue's terms.
inline constexpr size_t kStripRows = 6;
/// Up to this many rows do not repay a copy of the weights.
inline constexpr size_t kFewRows = 3;

/// The weights of one panel, where they lie.
struct PackedWeights {
  /// The k in one turn of a loop. With few rows, four would not repay the turn.
  static constexpr size_t kTurn = kDepthStep;

  /// Calls `take(k, weights)` for `first` and the next three k.
  template <class G, class Take>
  RT_INLINE void for_four(G /*group*/, size_t first, size_t vl, const Take& take) const {
    const auto words = G::load(reinterpret_cast<const int32_t*>(data + first * kPanel), vl);
    const auto take_two = [&](size_t k, auto pairs) RT_INLINE_LAMBDA {
      take(k, __riscv_vsra(__riscv_vsll(pairs, 8, vl), 8, vl));
      take(k + 1, __riscv_vsra(pairs, 8, vl));
    };
    take_two(first, __riscv_vnsra(words, 0, vl));
    take_two(first + 2, __riscv_vnsra(words, 16, vl));
  }

  const int8_t* data;
};

/// Some k of neighbouring panels, as [k][pitch].
struct UnpackedWeights {
  static constexpr size_t kTurn = 4;
  /// The int16 of the copy, which takes half of a first-level cache.
  static constexpr size_t kRoom = 8192;

  RT_INLINE static constexpr size_t most_depth(size_t pitch) {
    return kRoom / pitch / kDepthStep * kDepthStep;
  }

  /// Copies `depth` k, with their padding, of the `pitch / kPanel` panels from `weights` on.
  void unpack(const int8_t* weights, size_t panel_stride, size_t depth) const;

  template <class G, class Take>
  RT_INLINE void for_four(G /*group*/, size_t first, size_t vl, const Take& take) const {
    RT_UNROLL for (size_t i = 0; i < 4; ++i) {
      take(first + i, G::load(data + (first + i) * pitch, vl));
    }
  }

  int16_t* data;
  size_t pitch;
};

/// Adds `input(row, k)` times the weights to each row's sums, for the whole turns that cover
/// `depth`.
template <class G, class Weights, class Input, size_t... kRow, class... Sums>
RT_INLINE void add_products(G group, const Weights weights, const Input& input, size_t depth,
                            size_t vl, std::index_sequence<kRow...> /*rows*/, Sums&... sums) {
  for (size_t first = 0; first < depth; first += Weights::kTurn) {
    RT_UNROLL for (size_t i = 0; i < Weights::kTurn; i += 4) {
      weights.for_four(group, first + i, vl, [&](size_t k, auto of_k) RT_INLINE_LAMBDA {
        ((sums = __riscv_vwmacc(sums, static_cast<int16_t>(input(kRow, k)), of_k, vl)), ...);
      });
    }
  }
}

}  // namespace rt::kernels::RT_ISA
