// The inner loops of the ARM block products for several rows. A strip is a few rows and half a
// panel, so that the integer sums of a block and the float totals are both in registers.
//
// The packed inputs are q - 128. With 8 bits, a block's sums therefore start from the sums of its
// weights times 128 - z. With 4 bits z is 128, and the weights come unpacked, less their zero
// points.
#pragma once

#include "kernels/arm/blocks.h"

namespace rt::kernels::RT_ISA::blocks {

inline constexpr size_t kStripColumns = kPanel / 2;

/// Precedes the inputs of each block of a strip. It has a lane for each row.
struct RowTerms {
  float scales[8];
  /// 128 - z
  int16_t offsets[8];
};

/// Of a panel's weights in one block.
struct WeightSums {
  int16_t all[kPanel];
  /// Of every second group, for the kernel that needs them.
  int16_t odd[kPanel];
};

/// Where a strip is.
struct Cursor {
  /// For each block its RowTerms, and then a vector for each eight k of each pair of rows.
  const int8_t* inputs;
  /// These three point to the strip's first column.
  const int8_t* weights;
  const int16_t* weight_sums;
  const float* scales;
  /// The strips take turns at prefetching the panels that follow.
  const int8_t* next;
};

/// Gives `multiply` to a strip that has `start`, `add` and `finish` for one block. It writes the
/// totals of all rows of the strip, or of one less if `rows` is no more than that.
template <class Strip, int kBits>
struct BlockLoop {
  template <size_t kBlock>
  RT_INLINE void multiply(Cursor& at, size_t depth, size_t block, BlockTotals to, size_t rows) {
    constexpr size_t kStep = step_of(kBlock);
    auto& strip = static_cast<Strip&>(*this);
    do {
      RT_UNROLL for (int line = 0; line < kBits / 4; ++line, at.next += kLine) prefetch(at.next, 0);
      const auto& terms = *reinterpret_cast<const RowTerms*>(at.inputs);
      at.inputs += sizeof(RowTerms);
      strip.start(at, terms);
      const size_t after = depth - smaller(block, depth);
      do {
        strip.template add<kStep>(at);
        at.inputs += Strip::kHeight * kStep;
        at.weights += kPanel * kStep;
        pin(at.inputs);
        pin(at.weights);
        depth -= kStep;
      } while (kBlock == 0 && depth != after);
      strip.finish(at, terms);
      at.weight_sums += sizeof(WeightSums) / sizeof(int16_t);
      at.scales += kPanel;
    } while (depth != 0);
    RT_UNROLL for (size_t row = 0; row < Strip::kHeight; ++row, to.data += to.stride) {
      if (row == Strip::kHeight - 1 && row == rows) break;
      vst1q_f32(to.data, strip.total(row, 0));
      vst1q_f32(to.data + 4, strip.total(row, 1));
    }
  }

 private:
  BlockLoop() = default;
  friend Strip;
};

#if defined(RT_I8MM)
/// smmla multiplies eight k of two rows by eight k of two columns, and gives a square of sums. The
/// weights are zipped into [k / 8][16][8].
template <int kBits, size_t kRows>
class MatrixStrip : public BlockLoop<MatrixStrip<kBits, kRows>, kBits> {
 public:
  static constexpr size_t kHeight = kRows;

  RT_INLINE void start(const Cursor& at, const RowTerms& terms) {
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) load_magic(pair, sums_[pair]);
    if constexpr (kBits == 8) add_offsets(at, terms);
  }

  RT_INLINE void finish(const Cursor& at, const RowTerms& terms) {
    float32x4_t sums[kPairs][4];
    const int8x16_t magic = load_in_order(kMagicLine);
    RT_UNROLL for (size_t i = 0; i < 4 * kPairs; ++i) {
      sums[i / 4][i % 4] = less_magic(sums_[i / 4][i % 4], magic);
    }
    float32x4_t scales[4];
    RT_UNROLL for (size_t i = 0; i < 4; ++i) {
      const float32x2_t two = vld1_f32(at.scales + 2 * i);
      scales[i] = vcombine_f32(two, two);
    }
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      const float32x4_t two = vld1q_f32(terms.scales + 2 * pair);
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        float32x4_t& total = totals_[pair][i];
        pin(total = vfmaq_f32(total, sums[pair][i], vmulq_f32(scales[i], vzip1q_f32(two, two))));
      }
    }
  }

  template <size_t kLength>
  RT_INLINE void add(const Cursor& at) {
    RT_UNROLL for (size_t k = 0; k < kLength; k += 8) {
      int8x16_t x[kPairs];
      RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
        x[pair] = load_in_order(at.inputs + k * kRows + 16 * pair);
      }
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        const int8x16_t w = load_in_order(at.weights + k * kPanel + 16 * i);
        RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
          asm volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sums_[pair][i]) : "w"(x[pair]), "w"(w));
        }
      }
    }
  }

  RT_INLINE float32x4_t total(size_t row, size_t half) const {
    const float64x2_t left = vreinterpretq_f64_f32(totals_[row / 2][2 * half]);
    const float64x2_t right = vreinterpretq_f64_f32(totals_[row / 2][2 * half + 1]);
    return vreinterpretq_f32_f64(row % 2 == 0 ? vzip1q_f64(left, right) : vzip2q_f64(left, right));
  }

 private:
  static constexpr size_t kPairs = kRows / 2;

  RT_INLINE void add_offsets(const Cursor& at, const RowTerms& terms) {
    const int32x4_t pairs = vreinterpretq_s32_s16(vld1q_s16(at.weight_sums));
    const int16x8_t columns[] = {vreinterpretq_s16_s32(vzip1q_s32(pairs, pairs)),
                                 vreinterpretq_s16_s32(vzip2q_s32(pairs, pairs))};
    const int16x8_t offsets = vld1q_s16(terms.offsets);
    const int32x4_t rows[] = {vreinterpretq_s32_s16(vzip1q_s16(offsets, offsets)),
                              vreinterpretq_s32_s16(vzip2q_s16(offsets, offsets))};
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      const int64x2_t both = vreinterpretq_s64_s32(rows[pair / 2]);
      const int16x8_t own =
          vreinterpretq_s16_s64(pair % 2 == 0 ? vzip1q_s64(both, both) : vzip2q_s64(both, both));
      RT_UNROLL for (size_t i = 0; i < 2; ++i) {
        int32x4_t* sums = sums_[pair] + 2 * i;
        pin(sums[0] = vmlal_s16(sums[0], vget_low_s16(columns[i]), vget_low_s16(own)));
        pin(sums[1] = vmlal_high_s16(sums[1], columns[i], own));
      }
    }
  }

  int32x4_t sums_[kPairs][4];
  float32x4_t totals_[kPairs][4] = {};
};
#elif !defined(RT_DOTPROD)
/// Sums products in int16, with a lane for each column and k % 4, before it widens them.
///
/// With 4 bits, a lane holds the 16 products of 64 k. With 8, two products of -128 and -128 would
/// overflow, but no difference of two products does. So every second group has the inputs 127 - q,
/// and is subtracted. That adds its weights once too often.
template <int kBits, size_t kRows>
class WideningStrip : public BlockLoop<WideningStrip<kBits, kRows>, kBits> {
 public:
  static constexpr size_t kHeight = kRows;

  RT_INLINE void start(const Cursor& /*at*/, const RowTerms& /*terms*/) {
    RT_UNROLL for (size_t i = 0; i < 4 * kRows; ++i) halves_[i / 4][i % 4] = vdupq_n_s32(0);
  }

  RT_INLINE void finish(const Cursor& at, const RowTerms& terms) {
    int32x4_t sums[kRows][2];
    RT_UNROLL for (size_t i = 0; i < 2 * kRows; ++i) {
      const size_t row = i / 2;
      const size_t half = i % 2;
      int32x4_t sum = add_pairs(halves_[row][2 * half], halves_[row][2 * half + 1]);
      if constexpr (kBits == 8) {
        sum = vmlal_n_s16(sum, vld1_s16(at.weight_sums + 4 * half), terms.offsets[row]);
        sum = vsubw_s16(sum, vld1_s16(at.weight_sums + kPanel + 4 * half));
      }
      sums[row][half] = sum;
    }
    RT_UNROLL for (size_t i = 0; i < 2 * kRows; ++i) {
      const float32x4_t scale = vmulq_n_f32(vld1q_f32(at.scales + i % 2 * 4), terms.scales[i / 2]);
      totals_[i] = vfmaq_f32(totals_[i], vcvtq_f32_s32(sums[i / 2][i % 2]), scale);
    }
  }

  template <size_t kLength>
  RT_INLINE void add(const Cursor& at) {
    constexpr size_t kRun = kBits == 8 ? 8 : kLength;
    // As many vectors of weights at a time as leave registers for their int16 sums.
    constexpr size_t kAcross = kBits == 8 ? kRegisters / 16 : 2;
    const auto* inputs = reinterpret_cast<const uint32_t*>(at.inputs);
    int16x8_t words[4 * kRows] = {};
    RT_UNROLL for (size_t k = 0; k < kLength; k += 8) {
      const auto x = RT_FOUR(vld4)(inputs);
      pin(inputs += 2 * kRows);
      RT_UNROLL for (size_t left = 0; left < 2; left += kAcross) {
        int8x16_t w[2][kAcross];
        RT_UNROLL for (size_t i = 0; i < 2 * kAcross; ++i) {
          const size_t offset = k * kPanel + i / kAcross * kLine + 16 * (left + i % kAcross);
          w[i / kAcross][i % kAcross] = load_in_order(at.weights + offset);
        }
        RT_UNROLL for (size_t group = 0; group < 2; ++group) {
          RT_UNROLL for (size_t i = 0; i < 4 * kAcross; ++i) {
            const Four own = x.val[group * kRows + i % kRows];
            if (group == 0 && k % kRun == 0) {
              set_product(words[i], i / kRows % 2, w[group][i / 4], own);
            } else if (kBits == 8) {
              subtract_product(words[i], i / kRows % 2, w[group][i / 4], own);
            } else {
              add_product(words[i], i / kRows % 2, w[group][i / 4], own);
            }
          }
        }
        if ((k + 8) % kRun != 0) continue;
        RT_UNROLL for (size_t i = 0; i < 4 * kAcross; ++i) {
          add_widened(halves_[i % kRows][2 * left + i / kRows], words[i]);
        }
      }
    }
  }

  RT_INLINE float32x4_t total(size_t row, size_t half) const { return totals_[2 * row + half]; }

 private:
  static_assert(kRows == 2);

  int32x4_t halves_[kRows][4];
  float32x4_t totals_[2 * kRows] = {};
};
#endif

}  // namespace rt::kernels::RT_ISA::blocks
