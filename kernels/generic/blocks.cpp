// The steps of a block product that are not integer products. An int32 of packed weights belongs to
// one channel, so each lane here is a channel.
#include "kernels/generic/simd.h"
#include "kernels/generic/vector_table.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

/// Calls `body(k, n, nibbles, zero, scale)` for each eight k of the channels from n on. The zero
/// point is biased as the nibbles are.
template <class Body>
RT_INLINE void for_each_eight(const BlockPanel& panel, const Body& body) {
  const auto* words = static_cast<const int32_t*>(panel.weights);
  for (size_t first = 0, index = 0; first < panel.depth; first += panel.block, ++index) {
    const size_t end = smaller(first + panel.block, panel.depth);
    for (size_t n = 0; n < kPanel; n += kLanes) {
      const Ints zero = panel.zeros != nullptr ? load(panel.zeros + index * kPanel + n) : Ints(0);
      const Ints biased = (zero + 8) & 15;
      const Floats scale = load(panel.scales + index * kPanel + n);
      for (size_t k = first; k < end; k += 8) {
        body(k, n, load(words + k / 8 * kPanel + n), biased, scale);
      }
    }
  }
}

}  // namespace

void add_block(const BlockRows& rows, const BlockPanel& panel, size_t index, const int32_t* sums,
               BlockTotals totals) {
  for (size_t n = 0; n < kPanel; n += kLanes) {
    const Ints weight_sums = load(sums + n);
    const Floats scales = load(panel.scales + index * kPanel + n);
    for (size_t row = 0, own = index; row < rows.count; ++row, own += rows.blocks) {
      const Ints sum = load(sums + (1 + row) * totals.stride + n) - weight_sums * rows.zeros[own];
      float* total = totals.data + row * totals.stride + n;
      store(total, fma(to_float(sum), scales * rows.scales[own], load(total)));
    }
  }
}

void unpack_nibbles(const BlockPanel& panel, int8_t* bytes) {
  // With its top bit set, no byte borrows from its neighbour.
  constexpr auto kTops = static_cast<int32_t>(0x80808080);
  auto* words = reinterpret_cast<int32_t*>(bytes);
  for_each_eight(panel, [=](size_t k, size_t n, Ints nibbles, Ints zero, Floats) RT_INLINE_LAMBDA {
    const Ints offset = Ints(kTops) - zero * 0x01010101;
    store(words + k / 4 * kPanel + n, ((nibbles & 0x0F0F0F0F) + offset) ^ kTops);
    store(words + (k / 4 + 1) * kPanel + n, (((nibbles >> 4) & 0x0F0F0F0F) + offset) ^ kTops);
  });
}

void dequantize_nibbles(const BlockPanel& panel, float* floats) {
  for_each_eight(panel, [=](size_t k, size_t n, Ints nibbles, Ints zero,
                            Floats scale) RT_INLINE_LAMBDA {
    for (size_t i = 0; i < 8; ++i, nibbles = nibbles >> 4) {
      store(floats + (k + i / 2 + i % 2 * 4) * kPanel + n, to_float((nibbles & 15) - zero) * scale);
    }
  });
}

}  // namespace rt::kernels::RT_ISA
