// Block products, which scale each block while its sums are in registers.
#include "kernels/riscv/products.h"
#include "kernels/riscv/strips.h"

namespace rt::kernels::RT_ISA {
namespace {

/// The most columns that share a copy of the weights.
constexpr size_t kMostColumns = 64;

/// One block of one vector of columns.
struct Block {
  size_t index, first_k, depth;
  const float* scales;
  /// Null if the inputs are to lose their zero points one by one.
  const int32_t* weight_sums;
  float* totals;
  size_t stride, vl;
};

template <class G>
RT_INLINE void add_to_totals(G /*group*/, float* totals, auto sums, auto scales, size_t vl) {
  const auto total = __riscv_vfmacc(G::load(totals, vl), __riscv_vfcvt_f(sums, vl), scales, vl);
  __riscv_vse32(totals, total, vl);
}

/// `kShared` says that the block has `weight_sums`.
template <bool kShared, class G, class Weights>
RT_INLINE void add_block(G group, const Weights weights, const BlockRows& rows, size_t row_stride,
                         const Block& block) {
  const size_t vl = block.vl;
  for_each_strip<kShared ? kStripRows : kFewRows>(
      rows.count, [&]<size_t... kRow>(size_t first,
                                      std::index_sequence<kRow...> strip) RT_INLINE_LAMBDA {
        const uint8_t* inputs = rows.bytes + (1 + first) * row_stride + block.first_k;
        const auto own = [&](size_t row)
                             RT_INLINE_LAMBDA { return (first + row) * rows.blocks + block.index; };
        const int32_t zeros[] = {rows.zeros[own(kRow)]...};
        const auto input = [&](size_t row, size_t k) RT_INLINE_LAMBDA {
          return inputs[row * row_stride + k] - (kShared ? 0 : zeros[row]);
        };
        const auto sum = [&](auto... sums) RT_INLINE_LAMBDA {
          add_products(group, weights, input, block.depth, vl, strip, sums...);
          (add_to_totals(group, block.totals + (first + kRow) * block.stride, sums,
                         __riscv_vfmul(G::load(block.scales, vl), rows.scales[own(kRow)], vl), vl),
           ...);
        };
        if constexpr (kShared) {
          sum(__riscv_vmul(G::load(block.weight_sums, vl), -zeros[kRow], vl)...);
        } else {
          sum((static_cast<void>(kRow), G::repeat(0, vl))...);
        }
      });
}

RT_INLINE Block block_at(const BlockPanel& panel, size_t index, BlockTotals totals, size_t column,
                         size_t vl) {
  const size_t first_k = index * panel.block;
  return {.index = index,
          .first_k = first_k,
          .depth = smaller(panel.block, panel.depth - first_k),
          .totals = totals.data + column,
          .stride = totals.stride,
          .vl = vl};
}

void multiply_in_place(const BlockRows rows, const BlockPanel first, size_t count,
                       BlockTotals totals) {
  with_group(kPanel, [&](auto group) RT_INLINE_LAMBDA {
    for (size_t panel = 0; panel < count; ++panel) {
      const int8_t* weights =
          static_cast<const int8_t*>(first.weights) + panel * kPanel * first.depth;
      for (size_t index = 0; index < rows.blocks; ++index) {
        Block block = block_at(first, index, totals, panel * kPanel, kPanel);
        block.scales = first.scales + (panel * rows.blocks + index) * kPanel;
        add_block<false>(group, PackedWeights{weights + block.first_k * kPanel}, rows, first.depth,
                         block);
      }
    }
  });
}

void multiply_unpacked(const BlockRows rows, const BlockPanel first, size_t count,
                       int32_t* weight_sums, BlockTotals totals) {
  alignas(64) int16_t room[UnpackedWeights::kRoom];
  float scales[kMostColumns];
  for_each_group(
      count * kPanel, kMostColumns, [&](auto group, size_t column, size_t vl) RT_INLINE_LAMBDA {
        const UnpackedWeights unpacked{room, vl};
        const int8_t* weights = static_cast<const int8_t*>(first.weights) + column * first.depth;
        for (size_t index = 0; index < rows.blocks; ++index) {
          Block block = block_at(first, index, totals, column, vl);
          unpacked.unpack(weights + block.first_k * kPanel, kPanel * first.depth, block.depth);
          for (size_t n = 0; n < vl; n += kPanel) {
            const float* from = first.scales + (column + n) * rows.blocks + index * kPanel;
            __riscv_vse32(scales + n, group.load(from, kPanel), kPanel);
          }
          auto sums = group.repeat(0, vl);
          add_products(
              group, unpacked, [](size_t /*row*/, size_t /*k*/) RT_INLINE_LAMBDA { return 1; },
              block.depth, vl, std::index_sequence<0>(), sums);
          __riscv_vse32(weight_sums, sums, vl);
          block.scales = scales;
          block.weight_sums = weight_sums;
          add_block<true>(group, unpacked, rows, first.depth, block);
        }
      });
}

}  // namespace

void multiply_blocks(int /*headroom*/, const BlockRows& rows, const BlockPanel& first, size_t count,
                     int32_t* weight_sums, BlockTotals totals) {
  const size_t widest = smaller(kMostColumns, Group<4>::lanes());
  if (rows.count <= kFewRows || first.block > UnpackedWeights::most_depth(widest)) {
    multiply_in_place(rows, first, count, totals);
  } else {
    multiply_unpacked(rows, first, count, weight_sums, totals);
  }
}

void multiply_nibbles(const BlockRows& rows, const BlockPanel& panel, float* totals) {
  constexpr size_t kVl = kPanel;
  const uint8_t* inputs = rows.bytes + panel.depth;
  const auto* words = static_cast<const int32_t*>(panel.weights);
  with_group(kVl, [&](auto group) RT_INLINE_LAMBDA {
    for (size_t index = 0, k = 0; index < rows.blocks; ++index) {
      // The zero points are biased as the nibbles are.
      auto sums = group.repeat(-8 * rows.sums[index], kVl);
      if (panel.zeros != nullptr) {
        const auto biased = __riscv_vadd(group.load(panel.zeros + index * kPanel, kVl), 8, kVl);
        sums = __riscv_vmul(__riscv_vsext_vf2(__riscv_vand(biased, 15, kVl), kVl),
                            -rows.sums[index], kVl);
      }
      for (const size_t end = smaller(k + panel.block, panel.depth); k < end; k += 8) {
        const auto eight = group.load(words + k / 8 * kPanel, kVl);
        RT_UNROLL for (size_t i = 0; i < 8; ++i) {
          const auto nibbles = __riscv_vand(__riscv_vnsra(eight, 4 * i, kVl), 15, kVl);
          const auto input = static_cast<int16_t>(inputs[k + i / 2 + i % 2 * 4] - 128);
          sums = __riscv_vwmacc(sums, input, nibbles, kVl);
        }
      }
      const auto scales = group.load(panel.scales + index * kPanel, kVl);
      add_to_totals(group, totals, sums, __riscv_vfmul(scales, rows.scales[index], kVl), kVl);
    }
  });
}

}  // namespace rt::kernels::RT_ISA
