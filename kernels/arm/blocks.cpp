// Block products of several rows. It packs the rows into the strips of blocks_strips.h, and takes
// one panel at a time, which it prepares once and which stays in the L1 cache for all strips.
#include "kernels/arm/blocks_strips.h"
#if defined(RT_DOTPROD)
#include "kernels/arm/blocks_dots.h"
#endif

namespace rt::kernels::RT_ISA {
namespace blocks {
namespace {

#if defined(RT_I8MM)
template <int kBits, size_t kRows>
using Strip = MatrixStrip<kBits, kRows>;
constexpr size_t kMaxRows = 6;
/// How many k of a row, and of a column, lie together.
constexpr size_t kUnit = 8;
#elif defined(RT_DOTPROD)
template <int kBits, size_t kRows>
using Strip = DotStrip<kBits, kRows>;
constexpr size_t kMaxRows = 6;
constexpr size_t kUnit = kGroup;
#else
template <int kBits, size_t kRows>
using Strip = WideningStrip<kBits, kRows>;
constexpr size_t kMaxRows = 2;
constexpr size_t kUnit = kGroup;
#endif

/// The height of the next strip, an even number. Two strips of four are faster than six and two.
RT_INLINE size_t strip_height(size_t rows_left) {
  const size_t rows = round_up(rows_left, 2);
  return kMaxRows == 6 && rows == 8 ? 4 : smaller(rows, kMaxRows);
}

/// Interleaves the units of 16 k of two rows, into a vector for each eight k.
RT_INLINE void store_pair(uint8_t* to, size_t stride, uint8x16_t upper, uint8x16_t lower) {
  if constexpr (kUnit == 8) {
    vst1q_u8(to, vcombine_u8(vget_low_u8(upper), vget_low_u8(lower)));
    vst1q_u8(to + stride, vcombine_u8(vget_high_u8(upper), vget_high_u8(lower)));
  } else {
    const uint32x4x2_t both = vzipq_u32(vreinterpretq_u32_u8(upper), vreinterpretq_u32_u8(lower));
    vst1q_u8(to, vreinterpretq_u8_u32(both.val[0]));
    vst1q_u8(to + stride, vreinterpretq_u8_u32(both.val[1]));
  }
}

/// Packs the two rows from `first` on as those from `lane` on in a strip. An odd last row is taken
/// twice.
void pack_pair(const BlockRows rows, const BlockPanel panel, uint8x16_t flips, size_t first,
               size_t lane, size_t height, std::byte* to) {
  const size_t pair[] = {first, smaller(first + 1, rows.count - 1)};
  const uint8_t* upper = rows.bytes + (1 + pair[0]) * panel.depth;
  const uint8_t* lower = rows.bytes + (1 + pair[1]) * panel.depth;
  for (size_t k = 0, index = 0; k < panel.depth; ++index) {
    auto* terms = reinterpret_cast<RowTerms*>(to);
    RT_UNROLL for (size_t i = 0; i < 2; ++i) {
      const size_t own = pair[i] * rows.blocks + index;
      terms->scales[lane + i] = rows.scales[own];
      terms->offsets[lane + i] = static_cast<int16_t>(128 - rows.zeros[own]);
    }
    to += sizeof(RowTerms);
    for (const size_t end = smaller(k + panel.block, panel.depth); k < end; k += kDepthStep) {
      store_pair(reinterpret_cast<uint8_t*>(to) + lane * 8, height * 8,
                 veorq_u8(vld1q_u8(upper + k), flips), veorq_u8(vld1q_u8(lower + k), flips));
      to += height * kDepthStep;
    }
  }
}

void pack(const BlockRows& rows, const PackedBlockProduct& product) {
  uint64_t flips = 0x80808080'80808080;
#if !defined(RT_HAS_SDOT)
  if (product.bits == 8) flips = 0x7F7F7F7F'80808080;
#endif
  std::byte* strip = product.packed;
  for (size_t first = 0; first < rows.count;) {
    const size_t height = strip_height(rows.count - first);
    for (size_t lane = 0; lane < height; lane += 2, first += 2) {
      pack_pair(rows, product.first, vreinterpretq_u8_u64(vdupq_n_u64(flips)), first, lane, height,
                strip);
    }
    strip += height * product.first.depth + product.blocks * sizeof(RowTerms);
  }
}

/// Sums the weights of one block, two groups of four columns at a time.
class ColumnSums {
 public:
#if defined(RT_HAS_SDOT)
  RT_INLINE void add(size_t /*group*/, size_t i, int8x16_t w) {
    sums_[i] = vdotq_s32(sums_[i], w, vdupq_n_s8(1));
  }
  RT_INLINE void store(WeightSums& to) const {
    RT_UNROLL for (size_t i = 0; i < kLineVectors; i += 2) {
      vst1q_s16(to.all + 4 * i, vmovn_high_s32(vmovn_s32(sums_[i]), sums_[i + 1]));
    }
  }

 private:
  int32x4_t sums_[kLineVectors] = {};
#else
  RT_INLINE void add(size_t group, size_t i, int8x16_t w) {
    pairs_[group][i] = vpadalq_s8(pairs_[group][i], w);
  }
  RT_INLINE void store(WeightSums& to) const {
    RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) {
      const int32x4_t odd = vpaddlq_s16(pairs_[1][i]);
      vst1_s16(to.odd + 4 * i, vmovn_s32(odd));
      vst1_s16(to.all + 4 * i, vmovn_s32(vpadalq_s16(odd, pairs_[0][i])));
    }
  }

 private:
  int16x8_t pairs_[2][kLineVectors] = {};
#endif
};

/// Writes two groups of the four columns `i`, as the strips read them.
RT_INLINE void store_weights(int8_t* to, size_t i, int8x16_t first, int8x16_t second) {
  if constexpr (kUnit == 8) {
    const int32x4x2_t both = vzipq_s32(vreinterpretq_s32_s8(first), vreinterpretq_s32_s8(second));
    vst1q_s8(to + 32 * i, vreinterpretq_s8_s32(both.val[0]));
    vst1q_s8(to + 32 * i + 16, vreinterpretq_s8_s32(both.val[1]));
  } else {
    vst1q_s8(to + 16 * i, first);
    vst1q_s8(to + kLine + 16 * i, second);
  }
}

/// Sums the weights of each block, and gives where the strips find them.
const int8_t* prepare_bytes(const BlockPanel panel, int8_t* room, WeightSums* sums) {
  const auto* weights = static_cast<const int8_t*>(panel.weights);
  for (size_t k = 0; k < panel.depth; ++sums) {
    ColumnSums columns;
    for (const size_t end = smaller(k + panel.block, panel.depth); k < end; k += 8) {
      int8x16_t w[2][kLineVectors];
      RT_UNROLL for (size_t i = 0; i < 2 * kLineVectors; ++i) {
        w[i / 4][i % 4] = vld1q_s8(weights + k * kPanel + 16 * i);
        columns.add(i / 4, i % 4, w[i / 4][i % 4]);
      }
      if constexpr (kUnit != kGroup) {
        RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) {
          store_weights(room + k * kPanel, i, w[0][i], w[1][i]);
        }
      }
    }
    columns.store(*sums);
  }
  return kUnit == kGroup ? weights : room;
}

/// Unpacks the weights, less their zero points.
const int8_t* prepare_nibbles(const BlockPanel panel, int8_t* room) {
  const auto* weights = static_cast<const int8_t*>(panel.weights);
  int8_t* to = room;
  for (size_t k = 0, index = 0; k < panel.depth; ++index) {
    const int8x16_t once = biased_zeros(panel.zeros, index);
    const int8x16x2_t twice = vzipq_s8(once, once);
    const int8x16x2_t zeros[] = {vzipq_s8(twice.val[0], twice.val[0]),
                                 vzipq_s8(twice.val[1], twice.val[1])};
    for (const size_t end = smaller(k + panel.block, panel.depth); k < end; k += 8) {
      int8x16_t w[kLineVectors];
      RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) w[i] = vld1q_s8(weights + 16 * i);
      RT_UNROLL for (size_t i = 0; i < kLineVectors; ++i) {
        const int8x16_t zero = zeros[i / 2].val[i % 2];
        store_weights(to, i, vsubq_s8(low_nibbles(w[i]), zero), vsubq_s8(high_nibbles(w[i]), zero));
      }
      weights += kLine;
      to += 2 * kLine;
    }
  }
  return room;
}

/// Takes strips of `kRows` from `row` on, for as long as that is their height. `first` is at the
/// next strip, and at the first column of a prepared panel.
template <int kBits, size_t kRows, size_t kBlock>
[[gnu::noinline]] size_t multiply_strips(const PackedBlockProduct& product, Cursor& first,
                                         float* totals, size_t row) {
  const size_t depth = product.first.depth;
  const size_t block = product.first.block;
  const size_t stride = product.totals.stride;
  const size_t rows = product.rows;
  Cursor start = first;
  for (; row < rows && strip_height(rows - row) == kRows; row += kRows) {
    Cursor at{};
    for (size_t column = 0; column < kPanel; column += kStripColumns) {
      at = {start.inputs, start.weights + column * kUnit, start.weight_sums + column,
            start.scales + column, start.next};
      Strip<kBits, kRows> strip;
      strip.template multiply<kBlock>(at, depth, block, {totals + row * stride + column, stride},
                                      rows - row);
      start.next = at.next;
    }
    start.inputs = at.inputs;
  }
  first = start;
  return row;
}

template <int kBits, size_t kBlock>
void multiply_panels(const PackedBlockProduct& product) {
  auto* room = reinterpret_cast<int8_t*>(product.room);
  auto* sums = reinterpret_cast<WeightSums*>(room + product.first.depth * kPanel);
  for (size_t index = 0; index < product.panels; ++index) {
    const BlockPanel panel = panel_at(product, index);
    Cursor at{
        .inputs = reinterpret_cast<const int8_t*>(product.packed),
        .weights = kBits == 8 ? prepare_bytes(panel, room, sums) : prepare_nibbles(panel, room),
        .weight_sums = sums->all,
        .scales = panel.scales,
        .next = static_cast<const int8_t*>(panel.weights) + panel.depth * kPanel * kBits / 8};
    float* totals = product.totals.data + index * kPanel;
    size_t row = 0;
    repeat<kMaxRows / 2>([&]<size_t kIndex>() RT_INLINE_LAMBDA {
      constexpr size_t kRows = kMaxRows - 2 * kIndex;
      if (row >= product.rows) return;
      // A panel has at most one of the lowest strips, which is not worth unrolling.
      constexpr size_t kUnrolled = kRows == 2 && kMaxRows > 2 ? 0 : kBlock;
      row = multiply_strips<kBits, kRows, kUnrolled>(product, at, totals, row);
    });
  }
}

}  // namespace
}  // namespace blocks

void pack_blocks(const BlockRows& rows, const PackedBlockProduct& product) {
  if (rows.count == 1) return RT_LONE_ROW_ISA::pack_lone_row(rows, product);
  blocks::pack(rows, product);
}

void multiply_blocks(const PackedBlockProduct& product) {
  if (product.rows == 1) return RT_LONE_ROW_ISA::multiply_lone_row(product);
  blocks::with_block_length(
      product.first.block, product.first.depth, [&]<size_t kBlock>() RT_INLINE_LAMBDA {
        if (product.bits == 8) {
          blocks::multiply_panels<8, blocks::unrolled_length(8, kBlock)>(product);
        } else {
          blocks::multiply_panels<4, kBlock>(product);
        }
      });
}

}  // namespace rt::kernels::RT_ISA
