// The inner loops of Winograd's form. Each kernel sums the products of one point, for a few tiles
// and one panel, in registers. Like the GEMM's loops, they are volatile assembly (see vector.h).
//
// A step of 16 channels by 16 columns of weights is cut into 16 lines: of one channel for the Plain
// kernel, and of one column for the Crossed one. The transformed weights of a row of points are
// [steps][16 lines][6 points][16].
#pragma once

#include "kernels/arm/vector.h"
#include "kernels/generic/winograd.h"

namespace rt::kernels::RT_ISA {

/// The elements of a line's weights for one point, for all six, and of a step's.
inline constexpr size_t kLine = 16;
inline constexpr size_t kLineStride = 6 * kLine;
inline constexpr size_t kStepStride = kLine * kLineStride;

/// A tile's sums for a row of points.
inline constexpr size_t kTileSums = 6 * kPanel;

/// Fetches the next point's inputs and the next strip's sums into the L1 cache, and the next
/// panel's weights into the L2.
struct Prefetcher {
  /// Takes a quarter of what a point needs for 64 channels.
  template <size_t kTiles>
  RT_INLINE void advance() {
    RT_UNROLL for (size_t tile = 0; tile < kTiles; tile += 2) {
      __builtin_prefetch(reinterpret_cast<const void*>(inputs + tile * kChunk));
    }
    __builtin_prefetch(reinterpret_cast<const void*>(sums), 1);
    __builtin_prefetch(reinterpret_cast<const void*>(weights), 0, 2);
    inputs += kTiles * kDepthStep * sizeof(int16_t);
    sums += kTiles * kPanel / 4 * sizeof(int32_t);
    weights += weight_step;
  }

  uintptr_t inputs, sums, weights;
  size_t weight_step;
};

/// The operands of one point of a strip.
struct Point {
  RT_INLINE int16x8_t load_weights(size_t line, size_t half) const {
    return vreinterpretq_s16_s8(load_in_order(weights + line * kLineStride + 8 * half));
  }

  /// Calls `add_step(point)` for each step, two to a chunk.
  template <class Body>
  RT_INLINE void for_each_step(const Body& add_step) const {
    Point point = *this;
    for (size_t left = channels;; left -= kChunk) {
      add_step(point);
      if (left == kDepthStep) break;
      add_step(Point{point.inputs + kDepthStep, point.weights + kStepStride});
      if (left == kChunk) break;
      point.inputs += chunk_stride;
      point.weights += 2 * kStepStride;
      // Keeps the compiler from deriving a pointer for each load.
      asm volatile("" : "+r"(point.weights), "+r"(point.inputs));
    }
  }

  const int16_t *inputs, *weights;
  int32_t* sums;
  /// For the Crossed kernel: [tiles][36] and [16 columns][6], both at this point.
  const int32_t *input_terms, *weight_terms;
  size_t channels, chunk_stride;
  bool accumulate;
};

/// Multiplies a line of weights by one input of each tile. It is for a core with one vector pipe.
struct Plain {
  static constexpr size_t kMaxTiles = kRegisters == 32 ? 4 : 2;

  /// Turns four blocks of NK16n4k into lines.
  RT_INLINE static void to_lines(const int8_t* from, int8_t* to) {
    RT_UNROLL for (size_t block = 0; block < 4; ++block) {
      const int8x16x4_t lines = vld4q_s8(from + block * 4 * kPanel);
      RT_UNROLL for (size_t i = 0; i < 4; ++i) vst1q_s8(to + (4 * block + i) * kLine, lines.val[i]);
    }
  }

#if defined(__aarch64__)
  using Inputs = int16x8_t;

  RT_INLINE static Inputs load_inputs(const int16_t* from) {
    Inputs x;
    asm volatile("ldr %q0, %1" : "=x"(x) : "m"(*reinterpret_cast<const Inputs*>(from)));
    return x;
  }
  template <size_t kLane>
  RT_INLINE static void add_products(int32x4_t* sums, int16x8_t w, Inputs x) {
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(sums[0]) : "w"(w), "x"(x), "n"(kLane));
    asm volatile("smlal2 %0.4s, %1.8h, %2.h[%3]" : "+w"(sums[1]) : "w"(w), "x"(x), "n"(kLane));
  }
#else
  using Inputs = int16x4_t;

  RT_INLINE static Inputs load_inputs(const int16_t* from) {
    Inputs x;
    asm volatile("vldr %P0, %1" : "=x"(x) : "Uv"(*reinterpret_cast<const Inputs*>(from)));
    return x;
  }
  template <size_t kLane>
  RT_INLINE static void add_products(int32x4_t* sums, int16x8_t w, Inputs x) {
    asm volatile("vmlal.s16 %q0, %e1, %P2[%c3]" : "+w"(sums[0]) : "w"(w), "x"(x), "n"(kLane));
    asm volatile("vmlal.s16 %q0, %f1, %P2[%c3]" : "+w"(sums[1]) : "w"(w), "x"(x), "n"(kLane));
  }
#endif

  /// Takes the lines from `kFirst` on, and loads the operands of each during the one before.
  template <size_t kFirst, size_t kTiles>
  RT_INLINE static void add_lines(const Point& point, const int16x8_t (&w)[2], Inputs (&x)[kTiles],
                                  int32x4_t (&sums)[kTiles][4]) {
    constexpr size_t kInputLanes = sizeof(Inputs) / sizeof(int16_t);
    constexpr size_t kNext = kFirst + 1;
    int16x8_t next[2];
    if constexpr (kNext < kLine) {
      next[0] = point.load_weights(kNext, 0);
      next[1] = point.load_weights(kNext, 1);
    }
    RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
      add_products<kFirst % kInputLanes>(sums[tile], w[0], x[tile]);
      add_products<kFirst % kInputLanes>(sums[tile] + 2, w[1], x[tile]);
      if constexpr (kNext < kLine && kNext % kInputLanes == 0) {
        x[tile] = load_inputs(point.inputs + tile * kChunk + kNext);
      }
    }
    if constexpr (kNext < kLine) add_lines<kNext>(point, next, x, sums);
  }

  template <size_t kTiles>
  RT_INLINE static void sum(const Point& first, Prefetcher& prefetcher) {
    const auto address = [&](size_t i) RT_INLINE_LAMBDA {
      return first.sums + i / 4 * kTileSums + i % 4 * 4;
    };
    int32x4_t sums[kTiles][4] = {};
    if (first.accumulate) {
      RT_UNROLL for (size_t i = 0; i < 4 * kTiles; ++i) sums[i / 4][i % 4] = vld1q_s32(address(i));
    }
    first.for_each_step([&](const Point& point) RT_INLINE_LAMBDA {
      const int16x8_t w[2] = {point.load_weights(0, 0), point.load_weights(0, 1)};
      Inputs x[kTiles];
      RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
        x[tile] = load_inputs(point.inputs + tile * kChunk);
      }
      prefetcher.advance<kTiles>();
      add_lines<0>(point, w, x, sums);
    });
    RT_UNROLL for (size_t i = 0; i < 4 * kTiles; ++i) vst1q_s32(address(i), sums[i / 4][i % 4]);
  }
};

#if defined(__aarch64__)
/// For a core with two vector pipes, of which one multiplies. It gives the other half of the work,
/// by Winograd's identity for an inner product:
///
///   x0·w0 + x1·w1 = (x0 + w1)·(x1 + w0) - x0·x1 - w0·w1
///
/// Here 0 and 1 are the first and the last eight channels of a step. The last two terms are found
/// once for each tile and once for each column. An input is at most 68·255 and a weight at most
/// 49·128 in magnitude, so their sum fits an int16.
struct Crossed {
  static constexpr size_t kMaxTiles = 4;

  /// Turns four blocks of NK16n4k into lines.
  RT_INLINE static void to_lines(const int8_t* from, int8_t* to) {
    RT_UNROLL for (size_t column = 0; column < kPanel; column += 4) {
      uint32x4x4_t blocks;
      RT_UNROLL for (size_t i = 0; i < 4; ++i) {
        blocks.val[i] = vreinterpretq_u32_s8(vld1q_s8(from + 4 * (i * kPanel + column)));
      }
      vst4q_u32(reinterpret_cast<uint32_t*>(to + column * kLine), blocks);
    }
  }

  /// Subtracts the products of the two halves of a step. All lanes of the result belong to one sum.
  RT_INLINE static int32x4_t subtract_term(int32x4_t sum, int16x8_t first, int16x8_t last) {
    return vmlsl_high_s16(vmlsl_s16(sum, vget_low_s16(first), vget_low_s16(last)), first, last);
  }

  /// Adds up the lanes of each of four vectors.
  RT_INLINE static int32x4_t totals_of(const int32x4_t* sums) {
    return add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3]));
  }

  RT_INLINE static int16x8_t add_in_order(int16x8_t a, int16x8_t b) {
    int16x8_t sum;
    asm volatile("add %0.8h, %1.8h, %2.8h" : "=w"(sum) : "w"(a), "w"(b));
    return sum;
  }

  /// Takes one step of four columns. It adds the factors of each sum before it multiplies those of
  /// the one before, so that both pipes have work.
  template <size_t kTiles>
  RT_INLINE static void add_step(const Point& point, int32x4_t (&sums)[kTiles][4]) {
    int16x8_t x[kTiles][2];
    int16x8_t w[2];
    int16x8_t factors[4 * kTiles][2];
    RT_UNROLL for (size_t i = 0; i <= 4 * kTiles; ++i) {
      const size_t column = i / kTiles;
      const size_t tile = i % kTiles;
      RT_UNROLL for (size_t half = 0; half < 2; ++half) {
        if (column == 4) continue;
        if (tile == 0) w[half] = point.load_weights(column, 1 - half);
        if (column == 0) {
          x[tile][half] =
              vreinterpretq_s16_s8(load_in_order(point.inputs + tile * kChunk + 8 * half));
        }
        factors[i][half] = add_in_order(x[tile][half], w[half]);
      }
      if (i == 0) continue;
      asm volatile("smlal %0.4s, %1.4h, %2.4h\n\tsmlal2 %0.4s, %1.8h, %2.8h"
                   : "+&w"(sums[(i - 1) % kTiles][(i - 1) / kTiles])
                   : "w"(factors[i - 1][0]), "w"(factors[i - 1][1]));
    }
  }

  template <size_t kTiles>
  RT_INLINE static void sum(Point point, Prefetcher& prefetcher) {
    const int32_t* end = point.sums + kPanel;
    _Pragma("GCC unroll 1") for (; point.sums != end; point.sums += 4) {
      // Each sum starts from its column's term. The load clears the other lanes, and takes no pipe.
      int32x4_t sums[kTiles][4];
      RT_UNROLL for (size_t i = 0; i < 4 * kTiles; ++i) {
        asm volatile("ldr %s0, %1"
                     : "=w"(sums[i % kTiles][i / kTiles])
                     : "m"(point.weight_terms[i / kTiles * 6]));
      }
      prefetcher.advance<kTiles>();
      point.for_each_step([&](const Point& step) RT_INLINE_LAMBDA { add_step(step, sums); });
      int32x4_t earlier[kTiles];
      RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
        earlier[tile] = point.accumulate ? vld1q_s32(point.sums + tile * kTileSums)
                                         : vld1q_dup_s32(point.input_terms + tile * 36);
      }
      RT_UNROLL for (size_t tile = 0; tile < kTiles; ++tile) {
        vst1q_s32(point.sums + tile * kTileSums, add(earlier[tile], totals_of(sums[tile])));
      }
      point.weights += 4 * kLineStride;
      point.weight_terms += 4 * 6;
    }
  }
};
#endif

}  // namespace rt::kernels::RT_ISA
