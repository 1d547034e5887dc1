// The inner loops of the ARM integer GEMM. Each kernel sums the products of a few rows and one
// panel, or half of one, in registers.
//
// Before I8MM, no instruction multiplies uint8 by int8. So the inputs are packed with some bits
// flipped, which makes them signed and leaves every sum of a column off by the same amount: what
// the kernel gives for a row of zeros.
#pragma once

#include "kernels/arm/vector.h"

namespace rt::kernels::RT_ISA {

/// The bytes of a panel's weights for four k, and the vectors that hold them or a row of sums.
inline constexpr size_t kBlock = 4 * kPanel;
inline constexpr size_t kPanelVectors = 4;
inline constexpr size_t kCacheLine = 64;
/// The kernels move on by two blocks at a time.
inline constexpr size_t kStep = 8;
/// A panel's weights over this depth take half of the L1 cache.
inline constexpr size_t kMaxDepth = 1024;

/// `kRowCount` rows of inputs, packed as [depth / kStep][kRowCount][kStep], and with `kZeroRow` one
/// more that stands for zeros. It spans `kVectorCount` vectors of a panel.
template <size_t kRowCount, size_t kVectorCount, bool kZeroRow>
struct Strip {
  static constexpr size_t kRows = kRowCount + (kZeroRow ? 1 : 0);
  static constexpr size_t kPackedRows = kRowCount;
  static constexpr bool kHasZeroRow = kZeroRow;
  static constexpr size_t kVectors = kVectorCount;
  using Sums = int32x4_t[kRows][kVectors];

  RT_INLINE const uint8_t* inputs_of(size_t row) const { return inputs + row * kStep; }
  RT_INLINE const int8_t* weights_of(size_t block, size_t vector) const {
    return weights + block * kBlock + vector * sizeof(int8x16_t);
  }

  RT_INLINE void pass_inputs() { advance_in_order<kRowCount * kStep>(inputs); }
  template <size_t kBlocks = 2>
  RT_INLINE void pass_weights() {
    advance_in_order<kBlocks * kBlock>(weights);
  }
  /// A strip of one row may be the only one, so it must fetch both lines of a step.
  RT_INLINE void prefetch_step() const {
    RT_UNROLL for (size_t line = 0; line < (kRowCount <= 1 ? 2 : 1); ++line) {
      const uintptr_t address = reinterpret_cast<uintptr_t>(weights) + lead + line * kCacheLine;
      __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    }
  }

  const uint8_t* inputs;
  /// They are at least a step apart.
  const int8_t *weights, *end;
  /// How many bytes ahead of the weights to prefetch.
  size_t lead;
};

// A kernel has:
//   kMaxRows  the rows of its highest strip
//   kFlips    what packing flips in a step of a row
//   spread()  from the offsets of four columns to the kParts vectors that their sums start from
//   sum()     the products of a strip, plus the offsets in each packed row

#if !defined(RT_DOTPROD) && !defined(RT_I8MM)
/// Sums the products of `kRun` blocks in int16, with a lane for each column and k % 4, before it
/// widens them.
///
/// A run of four needs a headroom of 16. Two neighbouring lanes then have weights whose positive
/// and negative sums are within 128, and inputs x - 128, so even their total stays within 128·128 +
/// 127·128.
///
/// A run of two takes any weights. Two products of -128 and -128 would overflow, but no difference
/// of two products does. So the second block has inputs 127 - x, and is subtracted.
template <size_t kRun>
struct Widening {
  static constexpr size_t kMaxRows = kRegisters / 16;
  static constexpr uint64_t kFlips = kRun == 2 ? 0x7F7F7F7F'80808080 : 0x80808080'80808080;
  /// Adding neighbouring lanes before they are widened halves the int32 sums. On ARMv7 that would
  /// take one more instruction.
  static constexpr size_t kParts = kRun == 4 && kRegisters == 32 ? 1 : 2;

  RT_INLINE static void spread(int32x4_t offsets, int32x4_t* start) {
    const int32x4x2_t apart = vzipq_s32(offsets, int32x4_t{});
    RT_UNROLL for (size_t i = 0; i < kParts; ++i) start[i] = kParts == 1 ? offsets : apart.val[i];
  }

  template <class Strip>
  struct Totals {
    int32x4_t parts[Strip::kRows][kParts * Strip::kVectors];
    /// For the row of zeros, the weights of even and of odd blocks are only added up, which leaves
    /// the multiplier free.
    int16x8_t weights[2][Strip::kVectors] = {};
    static_assert(kMaxDepth / kStep * 2 * 128 <= 32768, "each step adds two weights to a lane");
  };

  /// The int16 sums of at most one row, for two vectors of weights from `left` on and `kBlocks`
  /// blocks. `first` is the first of those weights.
  template <size_t kBlocks, class Strip>
  RT_INLINE static void multiply(const Strip& strip, size_t left, int8x16_t first,
                                 const Four (&x)[Strip::kRows][kBlocks], Totals<Strip>& totals,
                                 int16x8_t (&words)[2][Strip::kRows][2]) {
    int8x16_t next = first;
    RT_UNROLL for (size_t index = 0; index < 2 * kBlocks; ++index) {
      const size_t block = index / 2;
      const int8x16_t w = next;
      if (index + 1 < 2 * kBlocks) {
        next = load_in_order(strip.weights_of((index + 1) / 2, left + (index + 1) % 2));
      }
      RT_UNROLL for (size_t half = 0; half < 2 && Strip::kPackedRows != 0; ++half) {
        int16x8_t& sum = words[index % 2][0][half];
        if (block == 0) {
          set_product(sum, half, w, x[0][block]);
        } else if (kRun == 2) {
          subtract_product(sum, half, w, x[0][block]);
        } else {
          add_product(sum, half, w, x[0][block]);
        }
      }
      if (Strip::kHasZeroRow) add_widened(totals.weights[block % 2][left + index % 2], w);
    }
  }

  /// The same for two rows, where eight instructions lie between the uses of a sum, so that an
  /// in-order core need not wait. Given them one by one, GCC copies sums from register to register.
  template <size_t kLeft, size_t kBlocks>
  RT_INLINE static void multiply_two_rows(const int8_t* weights, int8x16_t first,
                                          const Four (&x)[2][kBlocks],
                                          int16x8_t (&words)[2][2][2]) {
#define RT_LOAD(w, offset) "ldr %q[" w "], [%[weights], #%c[left] + " offset "]\n\t"
#define RT_HALVES(operation, w, row, block)                                                   \
  operation " %[" w row "0].8h, %[" w "].8b, %[x" row block "].8b\n\t" operation "2 %[" w row \
            "1].8h, %[" w "].16b, %[x" row block "].16b\n\t"
#define RT_ROWS(operation, w, block) \
  RT_HALVES(operation, w, "0", block) RT_HALVES(operation, w, "1", block)
    int8x16_t second;
    // clang-format off
    asm volatile(
        RT_LOAD("b", "16") RT_ROWS("smull", "a", "0")
        RT_LOAD("a", "64") RT_ROWS("smull", "b", "0")
        RT_LOAD("b", "80")
        ".if %c[run] == 2\n\t"
          RT_ROWS("smlsl", "a", "1") RT_ROWS("smlsl", "b", "1")
        ".elseif %c[blocks] == 2\n\t"
          RT_ROWS("smlal", "a", "1") RT_ROWS("smlal", "b", "1")
        ".else\n\t"
          RT_ROWS("smlal", "a", "1")
          RT_LOAD("a", "128") RT_ROWS("smlal", "b", "1")
          RT_LOAD("b", "144") RT_ROWS("smlal", "a", "2")
          RT_LOAD("a", "192") RT_ROWS("smlal", "b", "2")
          RT_LOAD("b", "208") RT_ROWS("smlal", "a", "3") RT_ROWS("smlal", "b", "3")
        ".endif"
        : [a00] "=&w"(words[0][0][0]), [a01] "=&w"(words[0][0][1]),
          [a10] "=&w"(words[0][1][0]), [a11] "=&w"(words[0][1][1]),
          [b00] "=&w"(words[1][0][0]), [b01] "=&w"(words[1][0][1]),
          [b10] "=&w"(words[1][1][0]), [b11] "=&w"(words[1][1][1]),
          [a] "+&w"(first), [b] "=&w"(second)
        : [x00] "w"(x[0][0]), [x01] "w"(x[0][1]), [x02] "w"(x[0][kBlocks - 2]), [x03] "w"(x[0][kBlocks - 1]),
          [x10] "w"(x[1][0]), [x11] "w"(x[1][1]), [x12] "w"(x[1][kBlocks - 2]), [x13] "w"(x[1][kBlocks - 1]),
          [weights] "r"(weights), "m"(*reinterpret_cast<const int8_t(*)[kBlocks * kBlock]>(weights)),
          [left] "n"(kLeft * sizeof(int8x16_t)), [run] "n"(kRun), [blocks] "n"(kBlocks));
    // clang-format on
  }

  /// Takes `kBlocks` blocks, two vectors of weights at a time.
  template <size_t kBlocks, class Strip>
  RT_INLINE static void add_run(Strip& strip, Totals<Strip>& totals) {
    constexpr size_t kRows = Strip::kPackedRows;
    int8x16_t first = load_in_order(strip.weights);
    Four x[Strip::kRows][kBlocks] = {};
    RT_UNROLL for (size_t block = 0; block < kBlocks; block += 2) {
      RT_UNROLL for (size_t i = 0; i != 2 * kRows; ++i) {
        x[i / 2][block + i % 2] = load_four_in_order(strip.inputs);
      }
    }
    RT_UNROLL for (size_t left = 0; left < Strip::kVectors; left += 2) {
      int16x8_t words[2][Strip::kRows][2];
      if constexpr (kRows < 2) {
        multiply(strip, left, first, x, totals, words);
      } else if (left == 0) {
        multiply_two_rows<0>(strip.weights, first, x, words);
      } else {
        multiply_two_rows<2>(strip.weights, first, x, words);
      }
      if (left + 2 < Strip::kVectors) {
        first = load_in_order(strip.weights_of(0, left + 2));
      } else {
        strip.template pass_weights<kBlocks>();
      }
      RT_UNROLL for (size_t i = 0; kParts == 1 && i < 2; ++i) {
        RT_UNROLL for (size_t row = 0; row != kRows; ++row) {
          words[i][row][0] = add_pairs_in_order(words[i][row][0], words[i][row][1]);
        }
      }
      // This fills the wait for the last sums.
      if (left < kBlocks) strip.prefetch_step();
      RT_UNROLL for (size_t i = 0; i < 2; ++i) {
        RT_UNROLL for (size_t row = 0; row != kRows; ++row) {
          RT_UNROLL for (size_t part = 0; part < kParts; ++part) {
            add_widened(totals.parts[row][(left + i) * kParts + part], words[i][row][part]);
          }
        }
      }
    }
  }

  template <class Strip>
  RT_INLINE static void sum(Strip& strip, const int32x4_t* start, typename Strip::Sums& sums) {
    Totals<Strip> totals;
    // Copies of a register would take turns from the multiplications, and loads do not.
    RT_UNROLL for (size_t row = 0; row != Strip::kPackedRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kParts * Strip::kVectors; i += 2) {
        load_two_in_order(start + i, totals.parts[row][i], totals.parts[row][i + 1]);
      }
    }
    if constexpr (kRun == 4) {
      const int8_t* last = strip.end - 2 * kBlock;
      while (strip.weights < last) add_run<4>(strip, totals);
      if (strip.weights != strip.end) add_run<2>(strip, totals);
    } else {
      do {
        add_run<2>(strip, totals);
      } while (strip.weights != strip.end);
    }
    RT_UNROLL for (size_t i = 0; i < Strip::kVectors; ++i) {
      RT_UNROLL for (size_t row = 0; row != Strip::kPackedRows; ++row) {
        const int32x4_t* own = totals.parts[row] + i * kParts;
        sums[row][i] = kParts == 1 ? own[0] : add_pairs(own[0], own[kParts - 1]);
      }
      if constexpr (Strip::kHasZeroRow) {
        sums[Strip::kPackedRows][i] =
            vmlaq_n_s32(vmulq_n_s32(vpaddlq_s16(totals.weights[0][i]), -128),
                        vpaddlq_s16(totals.weights[1][i]), kRun == 2 ? -127 : -128);
      }
    }
  }
};
#else
/// A dot product multiplies a vector of weights, as it lies in the file, by four inputs.
struct Dots {
  static constexpr size_t kMaxRows = 6;
  static constexpr size_t kParts = 1;
#if defined(RT_I8MM)
#define RT_DOT "sudot"
  static constexpr uint64_t kFlips = 0;
#else
#define RT_DOT "sdot"
  static constexpr uint64_t kFlips = 0x80808080'80808080;
#endif

  RT_INLINE static void spread(int32x4_t offsets, int32x4_t* start) { *start = offsets; }

  /// Multiplies two vectors of weights by the inputs in one lane of `x`.
  template <int kLane>
  RT_INLINE static void add_dots(int32x4_t* sums, const int8x16_t* w, int8x16_t x) {
    RT_UNROLL for (size_t i = 0; i < 2; ++i) {
      asm volatile(RT_DOT " %0.4s, %1.16b, %2.4b[%3]"
                   : "+w"(sums[i])
                   : "w"(w[i]), "w"(x), "n"(kLane));
    }
  }

  /// The operands of a step. A vector of inputs has two rows. The weights come in pairs of vectors,
  /// of which one is in use and one on its way.
  template <class Strip>
  struct Operands {
    static constexpr size_t kPairsInBlock = Strip::kVectors / 2;

    RT_INLINE void load_inputs(const Strip& strip, size_t row) {
      x[row / 2] = Strip::kPackedRows == 1 ? load_half_in_order(strip.inputs_of(row))
                                           : load_in_order(strip.inputs_of(row));
    }
    /// A double load saves a wide core an instruction. It holds up an in-order core's next load, so
    /// products should follow it.
    RT_INLINE void load_weights(const Strip& strip, size_t pair, bool at_once) {
      const int8_t* from = strip.weights_of(pair / kPairsInBlock, pair % kPairsInBlock * 2);
      if (at_once) return load_two_in_order(from, w[pair % 2][0], w[pair % 2][1]);
      w[pair % 2][0] = load_in_order(from);
      w[pair % 2][1] = load_in_order(from + sizeof(int8x16_t));
    }

    int8x16_t x[divide_up(Strip::kRows, 2)], w[2][2];
  };

  /// Takes the pairs of a step from `kPair` on. With `kMore` it also loads for the next step.
  template <bool kMore, size_t kPair = 0, class Strip>
  RT_INLINE static void add_step(Strip& strip, Operands<Strip>& operands,
                                 typename Strip::Sums& sums) {
    constexpr size_t kPairs = Strip::kVectors;
    constexpr int kBlockIndex = 2 * kPair / kPairs;
    if (kMore || kPair + 1 < kPairs) operands.load_weights(strip, kPair + 1, true);
    const int8x16_t* w = operands.w[kPair % 2];
    RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
      int32x4_t* own = sums[row] + 2 * kPair % Strip::kVectors;
      if (row >= Strip::kPackedRows) {
        add_dots<0>(own, w, vreinterpretq_s8_u64(vdupq_n_u64(kFlips)));
      } else if (row % 2 == 0) {
        add_dots<kBlockIndex>(own, w, operands.x[row / 2]);
      } else {
        add_dots<2 + kBlockIndex>(own, w, operands.x[row / 2]);
      }
      if (kMore && kPair == 0 && row == 0) strip.pass_inputs();
      if (kMore && kPair + 1 == kPairs && row == 0) strip.pass_weights();
      if (kPair == 0 && row == Strip::kRows - 1) strip.prefetch_step();
      const bool frees_inputs = row % 2 != 0 ? row < Strip::kPackedRows : Strip::kPackedRows == 1;
      if (kMore && kPair + 1 == kPairs && frees_inputs) operands.load_inputs(strip, row / 2 * 2);
    }
    if constexpr (kPair + 1 < kPairs) add_step<kMore, kPair + 1>(strip, operands, sums);
  }

  template <class Strip>
  RT_INLINE static void sum(Strip& strip, const int32x4_t* start, typename Strip::Sums& sums) {
    RT_UNROLL for (size_t i = 0; i < Strip::kRows * Strip::kVectors; ++i) {
      sums[i / Strip::kVectors][i % Strip::kVectors] = start[i % Strip::kVectors];
    }
    Operands<Strip> operands;
    operands.load_weights(strip, 0, false);
    RT_UNROLL for (size_t row = 0; row < Strip::kRows; row += 2) {
      if (Strip::kPackedRows != 0) operands.load_inputs(strip, row);
    }
    const int8_t* last = strip.end - 2 * kBlock;
    while (strip.weights != last) add_step<true>(strip, operands, sums);
    add_step<false>(strip, operands, sums);
  }
};
#endif

#if defined(RT_I8MM)
/// usmmla multiplies a step of two rows by a step of two columns. The weights must be zipped into
/// that form, which is [depth / kStep][16][kStep].
struct Matrices {
  static constexpr size_t kMaxRows = 6;
  static constexpr size_t kParts = 2;
  static constexpr uint64_t kFlips = 0;

  RT_INLINE static void spread(int32x4_t offsets, int32x4_t* start) {
    start[0] = vcombine_s32(vget_low_s32(offsets), vget_low_s32(offsets));
    start[1] = vcombine_s32(vget_high_s32(offsets), vget_high_s32(offsets));
  }

  template <class Strip>
  RT_INLINE static void sum(Strip& strip, const int32x4_t* start, typename Strip::Sums& sums) {
    constexpr size_t kPairs = Strip::kRows / 2;
    int32x4_t squares[kPairs][2 * Strip::kVectors];
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      RT_UNROLL for (size_t i = 0; i < 2 * Strip::kVectors; ++i) squares[pair][i] = start[i];
    }
    do {
      int8x16_t x[kPairs];
      RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
        x[pair] = load_in_order(strip.inputs_of(2 * pair));
      }
      RT_UNROLL for (size_t i = 0; i < 2 * Strip::kVectors; i += 2) {
        int8x16_t w[2];
        load_two_in_order(strip.weights_of(0, i), w[0], w[1]);
        RT_UNROLL for (size_t j = 0; j < 2 * kPairs; ++j) {
          asm volatile("usmmla %0.4s, %1.16b, %2.16b"
                       : "+w"(squares[j % kPairs][i + j / kPairs])
                       : "w"(x[j % kPairs]), "w"(w[j / kPairs]));
        }
      }
      strip.prefetch_step();
      strip.pass_inputs();
      strip.pass_weights();
    } while (strip.weights != strip.end);
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      RT_UNROLL for (size_t i = 0; i < Strip::kVectors; ++i) {
        const int64x2_t left = vreinterpretq_s64_s32(squares[pair][2 * i]);
        const int64x2_t right = vreinterpretq_s64_s32(squares[pair][2 * i + 1]);
        sums[2 * pair][i] = vreinterpretq_s32_s64(vzip1q_s64(left, right));
        sums[2 * pair + 1][i] = vreinterpretq_s32_s64(vzip2q_s64(left, right));
      }
    }
  }
};
#endif

}  // namespace rt::kernels::RT_ISA
