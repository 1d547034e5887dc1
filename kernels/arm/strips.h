// The inner loops of the ARM integer GEMM. Each kernel sums the products of a few rows and one
// panel in registers.
//
// Before I8MM, no instruction multiplies uint8 by int8. So the inputs are packed with
// some bits flipped, which makes them signed and leaves every sum of a column off by the same
// amount: what the kernel gives for a row of zeros.
#pragma once

#include "kernels/arm/vector.h"

namespace rt::kernels::RT_ISA {

/// The bytes of a panel's weights for four k, and the vectors that hold them or a row of sums.
inline constexpr size_t kBlock = 4 * kPanel;
inline constexpr size_t kPanelVectors = 4;
inline constexpr size_t kCacheLine = 64;

/// `kRows` rows of packed inputs, and with `kZeroRow` one more that stands for zeros.
template <size_t kRowCount, bool kZeroRow>
struct Strip {
  static constexpr size_t kRows = kRowCount + (kZeroRow ? 1 : 0);
  using Sums = int32x4_t[kRows][kPanelVectors];

  static constexpr bool is_zeros(size_t row) { return row == kRowCount; }

  /// Moves on by 16 k. A strip of one row may be the only one, so it must fetch every line.
  RT_INLINE void advance(size_t input_bytes = kDepthStep) {
    constexpr size_t kLines = kZeroRow || kRowCount == 1 ? 4 : 1;
    RT_UNROLL for (size_t line = 0; line < kLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch + line * kCacheLine), 0, 2);
    }
    prefetch += 4 * kBlock;
    inputs += input_bytes;
    weights += 4 * kBlock;
    // Keeps the compiler from deriving a pointer for each load.
    asm volatile("" : "+r"(weights), "+r"(inputs), "+r"(prefetch));
  }
  RT_INLINE int8x16_t load_weights(size_t block, size_t vector) const {
    return load_in_order(weights + block * kBlock + vector * sizeof(int8x16_t));
  }

  const uint8_t* inputs;
  size_t input_stride;
  const int8_t *weights, *end;
  uintptr_t prefetch;
};

#if !defined(RT_DOTPROD) && !defined(RT_I8MM)
/// Sums the products of `kRun` blocks in int16, with a lane for each column and k % 4, before it
/// widens them.
///
/// A run of four needs a headroom of 16. A lane then has some of the weights whose positive and
/// negative sums are within 128, and inputs x - 128, so it stays within 128·128 + 127·128.
///
/// A run of two takes any weights. Two products of -128 and -128 would overflow, but no difference
/// of two products does. So the second block has inputs 127 - x, and is subtracted.
template <size_t kRun>
struct Widening {
  static constexpr size_t kMaxRows = kRegisters / 16;
  /// What packing flips in the inputs of eight k.
  static constexpr uint64_t kFlips = kRun == 2 ? 0x7F7F7F7F'80808080 : 0x80808080'80808080;

  /// Takes the run from block `first` on, `kAcross` vectors of weights at a time. Their int16 sums
  /// get the registers that are left.
  template <class Strip>
  RT_INLINE static void add_run(const Strip& strip, size_t first,
                                int32x4_t (&halves)[Strip::kRows][2 * kPanelVectors]) {
    constexpr size_t kAcross = Strip::kRows == 2 && kRun == 4 ? 1 : 2;
    int8x16_t next = strip.load_weights(first, 0);
    Four x[Strip::kRows][kRun];
    RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
      if (Strip::is_zeros(row)) {
        RT_UNROLL for (size_t block = 0; block < kRun; ++block) {
          x[row][block] = Four{} + static_cast<uint32_t>(kFlips >> block % 2 * 32);
        }
      } else {
        load_fours(strip.inputs + row * strip.input_stride + 4 * first, x[row]);
      }
    }
    RT_UNROLL for (size_t left = 0; left < kPanelVectors; left += kAcross) {
      int16x8_t words[Strip::kRows][2 * kAcross] = {};
      RT_UNROLL for (size_t step = 0; step < kRun * kAcross; ++step) {
        const size_t block = step / kAcross;
        const int8x16_t w = next;
        if (const size_t after = left * kRun + step + 1; after < kRun * kPanelVectors) {
          next = strip.load_weights(first + after / kAcross % kRun,
                                    after / (kAcross * kRun) * kAcross + after % kAcross);
        }
        RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
          RT_UNROLL for (size_t half = 0; half < 2; ++half) {
            int16x8_t& sum = words[row][step % kAcross * 2 + half];
            if (block == 0) {
              set_product(sum, half, w, x[row][block]);
            } else if (kRun == 2) {
              subtract_product(sum, half, w, x[row][block]);
            } else {
              add_product(sum, half, w, x[row][block]);
            }
          }
        }
      }
      RT_UNROLL for (size_t i = 0; i < kAcross; ++i) {
        RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
          RT_UNROLL for (size_t half = 0; half < 2; ++half) {
            add_widened(halves[row][2 * (left + i) + half], words[row][2 * i + half]);
          }
        }
      }
    }
  }

  template <class Strip>
  RT_INLINE static void sum(Strip strip, typename Strip::Sums& sums) {
    int32x4_t halves[Strip::kRows][2 * kPanelVectors] = {};
    for (; strip.weights != strip.end; strip.advance()) {
      RT_UNROLL for (size_t block = 0; block < 4; block += kRun) add_run(strip, block, halves);
    }
    RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
      RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
        sums[row][i] = add_pairs(halves[row][2 * i], halves[row][2 * i + 1]);
      }
    }
  }
};
#else
/// A dot product multiplies a vector of weights, as it lies in the file, by four inputs.
struct Dots {
  static constexpr size_t kMaxRows = 4;
#if defined(RT_I8MM)
#define RT_DOT "sudot"
  static constexpr uint64_t kFlips = 0;
#else
#define RT_DOT "sdot"
  static constexpr uint64_t kFlips = 0x80808080'80808080;
#endif

  /// Takes the blocks from `kFirst` on, and loads the weights of each during the one before.
  template <int kFirst, class Strip>
  RT_INLINE static void add_blocks(const Strip& strip, const int8x16_t* x, int8x16_t* w,
                                   typename Strip::Sums& sums) {
    RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
      RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
        asm volatile(RT_DOT " %0.4s, %1.16b, %2.4b[%3]"
                     : "+w"(sums[row][i])
                     : "w"(w[i]), "w"(x[row]), "n"(kFirst));
      }
      if (kFirst < 3) w[i] = strip.load_weights(kFirst + 1, i);
    }
    if constexpr (kFirst < 3) add_blocks<kFirst + 1>(strip, x, w, sums);
  }

  template <class Strip>
  RT_INLINE static void sum(Strip strip, typename Strip::Sums& sums) {
    for (; strip.weights != strip.end; strip.advance()) {
      int8x16_t x[Strip::kRows];
      RT_UNROLL for (size_t row = 0; row < Strip::kRows; ++row) {
        x[row] = Strip::is_zeros(row) ? vreinterpretq_s8_u64(vdupq_n_u64(kFlips))
                                      : load_in_order(strip.inputs + row * strip.input_stride);
      }
      int8x16_t w[kPanelVectors];
      RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) w[i] = strip.load_weights(0, i);
      add_blocks<0>(strip, x, w, sums);
    }
  }
};
#endif

#if defined(RT_I8MM)
/// usmmla multiplies eight k of two rows by eight k of two columns. Both operands must be zipped
/// into that form: the inputs [rows / 2][depth / 8][2][8], and the weights [depth / 8][16][8].
struct Matrices {
  static constexpr size_t kMaxRows = 6;
  static constexpr uint64_t kFlips = 0;

  template <class Strip>
  RT_INLINE static void sum(Strip strip, typename Strip::Sums& sums) {
    constexpr size_t kPairs = Strip::kRows / 2;
    int32x4_t squares[kPairs][kPanel / 2] = {};
    for (; strip.weights != strip.end; strip.advance(2 * kDepthStep)) {
      RT_UNROLL for (size_t block = 0; block < 4; block += 2) {
        int8x16_t x[kPairs];
        RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
          x[pair] = load_in_order(strip.inputs + 2 * pair * strip.input_stride + 8 * block);
        }
        int8x16_t next = strip.load_weights(block, 0);
        RT_UNROLL for (size_t i = 0; i < kPanel / 2; ++i) {
          const int8x16_t w = next;
          if (i + 1 < kPanel / 2) next = strip.load_weights(block, i + 1);
          RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
            asm volatile("usmmla %0.4s, %1.16b, %2.16b"
                         : "+w"(squares[pair][i])
                         : "w"(x[pair]), "w"(w));
          }
        }
      }
    }
    RT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      RT_UNROLL for (size_t i = 0; i < kPanelVectors; ++i) {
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
