// The inner loops of the integer GEMM.
//
// A step holds four vectors of inputs for each of two rows, and takes them past the weights of up
// to four panels. The sums stay in memory, which suits the hosts' compilers: they fold no load into
// an arithmetic instruction, a load that repeats four bytes costs three instructions, and Cranelift
// puts off all arithmetic until a store needs it. So sums in registers would have every load of a
// loop come first, and spill.
#pragma once

#include "kernels/generic/simd.h"
#include "kernels/packing.h"
#include "kernels/wasm/simd.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kTileColumns = 4 * kPanel;
/// A step of a panel's weights is [4][16 columns][4 bytes], as are 16 k of NK16n4k.
inline constexpr size_t kStepVectors = 4;
inline constexpr size_t kStepBytes = kStepVectors * kPanel * 4;
using StepVectors = v128_t[kStepVectors];

/// Some rows of a tile, for a part of the depth.
struct Strips {
  const uint8_t* inputs;
  size_t input_stride;
  const int8_t* weights;
  size_t panel_stride;
  /// Dense.
  int32_t* sums;
  size_t rows, panels, steps;
};

/// Any weights, on any host. Both operands are int16, with the two even k of each four in one
/// vector and the two odd ones in the next.
struct Words {
  static constexpr size_t kStepDepth = 8;
  static constexpr int32_t kInputShift = 0;

  RT_INLINE static v128_t load_inputs(const uint8_t* from) {
    const v128_t x = wasm_u16x8_load8x8(from);
    return wasm_i16x8_shuffle(x, x, 0, 2, 1, 3, 4, 6, 5, 7);
  }
  RT_INLINE static v128_t add(v128_t sums, const StepVectors& x, const StepVectors& w) {
    v128_t total = wasm_i32x4_dot_i16x8(x[0], w[0]);
    RT_UNROLL for (size_t i = 1; i < kStepVectors; ++i) {
      total = add_int32(total, wasm_i32x4_dot_i16x8(x[i], w[i]));
    }
    return wasm_i32x4_add(sums, total);
  }
};

#if defined(__wasm_relaxed_simd__)
/// Adds four products to each int32. With a shift of 128, the inputs are signed.
template <int32_t kShift>
struct DotsOfFour {
  static constexpr size_t kStepDepth = 16;
  static constexpr int32_t kInputShift = kShift;

  RT_INLINE static v128_t load_inputs(const uint8_t* from) {
    return wasm_v128_load(from) ^ wasm_u8x16_splat(kShift);
  }
  RT_INLINE static v128_t add(v128_t sums, const StepVectors& x, const StepVectors& w) {
    RT_UNROLL for (size_t i = 0; i < kStepVectors; ++i) {
      sums = wasm_i32x4_relaxed_dot_i8x16_i7x16_add(w[i], x[i], sums);
    }
    return sums;
  }
};

/// Adds two products of unsigned inputs to each int16, and widens them only as often as the
/// weights' headroom demands.
template <size_t kHeadroom>
struct DotsOfTwo : DotsOfFour<0> {
  RT_INLINE static v128_t add(v128_t sums, const StepVectors& x, const StepVectors& w) {
    RT_UNROLL for (size_t first = 0; first < kStepVectors; first += kHeadroom / 4) {
      v128_t pairs = wasm_i16x8_relaxed_dot_i8x16_i7x16(w[first], x[first]);
      RT_UNROLL for (size_t i = first + 1; i < first + kHeadroom / 4; ++i) {
        pairs = add_int16(pairs, wasm_i16x8_relaxed_dot_i8x16_i7x16(w[i], x[i]));
      }
      sums = wasm_i32x4_add(sums, wasm_i32x4_extadd_pairwise_i16x8(pairs));
    }
    return sums;
  }
};
#endif

/// Adds one step to the sums of `kRows` rows.
template <class Kernel, size_t kRows>
RT_INLINE void add_step(const Strips& strips, const uint8_t* inputs, const int8_t* weights,
                        int32_t* first_sums) {
  const size_t width = strips.panels * kPanel;
  StepVectors x[kRows];
  int32_t* sums[kRows];
  RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
    const v128_t all = Kernel::load_inputs(inputs + row * strips.input_stride);
    RT_UNROLL for (size_t i = 0; i < kStepVectors; ++i) x[row][i] = wasm_i32x4_splat(all[i]);
    sums[row] = first_sums + row * width;
  }
  const int32_t* end = first_sums + width;
  do {
    weights = opaque(weights);
    RT_UNROLL for (int32_t*& each : sums) each = opaque(each);
    RT_UNROLL for (size_t column = 0; column < kPanel; column += kLanes) {
      StepVectors w;
      RT_UNROLL for (size_t i = 0; i < kStepVectors; ++i) {
        w[i] = wasm_v128_load(weights + (i * kPanel + column) * 4);
      }
      RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
        int32_t* own = sums[row] + column;
        wasm_v128_store(own, Kernel::add(wasm_v128_load(own), x[row], w));
      }
    }
    weights += strips.panel_stride;
    RT_UNROLL for (int32_t*& each : sums) each += kPanel;
  } while (sums[0] != end);
}

/// There is at least one panel and one step.
template <class Kernel, size_t kRows = 2>
[[gnu::noinline]] void add_strips(const Strips& operands) {
  // A copy, which no store can change.
  Strips strips = operands;
  for (; strips.rows >= kRows; strips.rows -= kRows) {
    size_t step = 0;
    do {
      add_step<Kernel, kRows>(strips, strips.inputs + step * Kernel::kStepDepth,
                              strips.weights + step * kStepBytes, strips.sums);
    } while (++step < strips.steps);
    strips.inputs += kRows * strips.input_stride;
    strips.sums += kRows * strips.panels * kPanel;
  }
  if constexpr (kRows > 1) {
    if (strips.rows != 0) add_strips<Kernel, 1>(Strips(strips));
  }
}

}  // namespace rt::kernels::RT_ISA
