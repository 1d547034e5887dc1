// The kernels of kernels/drivers/winograd.cpp, around the inner loops of winograd_strips.h.
//
// The weights' first and last points lack their factor of six. The sums get it instead, since they
// are transformed less often.
#include "kernels/arm/winograd.h"

#if defined(__linux__)
#include <sys/auxv.h>
#endif
#if defined(__ANDROID__)
#include <asm/hwcap.h>
#endif

#include "kernels/arm/costs.h"
#include "kernels/arm/winograd_strips.h"

namespace rt::kernels::RT_ISA {
namespace {

RT_INLINE uint16x8_t widen_inputs(const uint8_t* from) { return vmovl_u8(vld1_u8(from)); }

/// The bytes of one tap's weights for a step. The reordered weights are [steps][9 taps] of these.
constexpr size_t kTapBytes = kDepthStep * kPanel;

template <class Kernel>
void reorder_weights(const int8_t* weights, size_t tap_stride, size_t channels, int8_t* to) {
  for (const int8_t* end = weights + channels * kPanel; weights != end; weights += kTapBytes) {
    for (size_t tap = 0; tap < 9; ++tap, to += kTapBytes) {
      Kernel::to_lines(weights + tap * tap_stride, to);
    }
  }
}

/// Transforms half of a line down a column of the window, and widens it.
template <size_t kRow>
RT_INLINE int16x8_t weights_to_point(const int8_t* taps, size_t half) {
  const auto half_of = [&](int8x16_t x) RT_INLINE_LAMBDA {
    return half == 0 ? vget_low_s8(x) : vget_high_s8(x);
  };
  const int8x8_t a = half_of(vld1q_s8(taps));
  const int8x8_t b = half_of(vld1q_s8(taps + 3 * kTapBytes));
  const int8x8_t c = half_of(vld1q_s8(taps + 6 * kTapBytes));
  if (kRow == 0 || kRow == 5) return vmovl_s8(kRow == 0 ? a : c);
  if (kRow == 1) return vaddw_s8(vaddl_s8(a, c), b);
  if (kRow == 2) return vsubw_s8(vaddl_s8(a, c), b);
  return vmlal_s8(vaddw_s8(vshll_n_s8(c, 2), a), b, vdup_n_s8(kRow == 3 ? 2 : -2));
}

/// Transforms one line of a step, and gives both halves of its points too.
template <size_t kRow>
RT_INLINE void transform_line(const int8_t* taps, int16_t* to, int16x8_t (&points)[6][2]) {
  RT_UNROLL for (size_t half = 0; half < 2; ++half) {
    const int16x8_t a = weights_to_point<kRow>(taps, half);
    const int16x8_t b = weights_to_point<kRow>(taps + kTapBytes, half);
    const int16x8_t c = weights_to_point<kRow>(taps + 2 * kTapBytes, half);
    points[0][half] = a;
    points[1][half] = a + c + b;
    points[2][half] = a + c - b;
    points[3][half] = a + c * 4 + (b + b);
    points[4][half] = a + c * 4 - (b + b);
    points[5][half] = c;
  }
  RT_UNROLL for (size_t i = 0; i < 12; ++i) vst1q_s16(to + 8 * i, points[i / 2][i % 2]);
}

/// The two transforms that come before a kernel's products.
template <class Kernel>
struct Operands;

template <>
struct Operands<Plain> {
  static constexpr auto kInputs = transform_inputs<widen_inputs>;

  template <size_t kRow>
  static void weights(const int8_t* taps, size_t /*tap_stride*/, size_t channels, int16_t* to) {
    for (size_t k = 0; k < channels; k += kDepthStep, taps += 9 * kTapBytes) {
      for (size_t line = 0; line < kLine; ++line, to += kLineStride) {
        int16x8_t points[6][2];
        transform_line<kRow>(taps + line * kLine, to, points);
      }
    }
  }
};

#if defined(__aarch64__)
/// These also give the terms, negated.
template <>
struct Operands<Crossed> {
  RT_INLINE static void store_terms(int32_t* to, const int32x4_t (&lanes)[6]) {
    const int32x4_t last = add_pairs(lanes[4], lanes[5]);
    vst1q_s32(to, Crossed::totals_of(lanes));
    vst1_s32(to + 4, vget_low_s32(add_pairs(last, last)));
  }

  static void inputs(const uint8_t* const* pixels, size_t channels, int16_t* to,
                     const WinogradLayout& shared, int32_t* terms) {
    transform_inputs<widen_inputs>(pixels, channels, to, shared, terms);
    const WinogradLayout layout = shared;
    for (size_t row = 0; row < 6; ++row, to += layout.row_stride, terms += 6) {
      int32x4_t lanes[6] = {};
      for (size_t k = 0; k < channels; k += kDepthStep) {
        const int16_t* from = to + k / kChunk * kChunk * layout.height + k % kChunk;
        RT_UNROLL for (size_t i = 0; i < 6; ++i, from += layout.point_stride) {
          lanes[i] = Crossed::subtract_term(lanes[i], vld1q_s16(from), vld1q_s16(from + 8));
        }
      }
      store_terms(terms, lanes);
    }
  }
  static constexpr auto kInputs = inputs;

  template <size_t kRow>
  static void weights(const int8_t* taps, size_t /*tap_stride*/, size_t channels, int16_t* to) {
    auto* terms = reinterpret_cast<int32_t*>(to + channels * kLineStride);
    for (size_t line = 0; line < kLine; ++line, terms += 6) {
      int32x4_t lanes[6] = {};
      for (size_t step = 0; step < channels / kDepthStep; ++step) {
        int16x8_t points[6][2];
        transform_line<kRow>(taps + step * 9 * kTapBytes + line * kLine,
                             to + step * kStepStride + line * kLineStride, points);
        RT_UNROLL for (size_t i = 0; i < 6; ++i) {
          lanes[i] = Crossed::subtract_term(lanes[i], points[i][0], points[i][1]);
        }
      }
      store_terms(terms, lanes);
    }
  }
};
#endif

/// Multiplies a strip of up to `kTiles` tiles with each of the six points' weights.
template <class Kernel, size_t kTiles>
RT_INLINE void multiply_strip(Point point, size_t tiles, size_t point_stride,
                              Prefetcher& prefetcher) {
  if constexpr (kTiles > 1) {
    if (tiles < kTiles) {
      return multiply_strip<Kernel, kTiles - 1>(point, tiles, point_stride, prefetcher);
    }
  }
  prefetcher.sums = reinterpret_cast<uintptr_t>(point.sums + kTiles * kTileSums);
  _Pragma("GCC unroll 1") for (size_t i = 0; i < 6; ++i) {
    prefetcher.inputs = reinterpret_cast<uintptr_t>(point.inputs + point_stride);
    Kernel::template sum<kTiles>(point, prefetcher);
    point.inputs += point_stride;
    point.weights += kLine;
    point.sums += kPanel;
    ++point.input_terms;
    ++point.weight_terms;
  }
}

/// Each strip takes all six points, so that their weights stay in the L1 cache.
template <class Kernel>
void multiply(const WinogradRow& operands) {
  const WinogradRow row = operands;
  const WinogradLayout& layout = row.layout;
  const size_t steps = divide_up(row.tiles, layout.height) * 6 * row.channels / kDepthStep;
  Prefetcher prefetcher{.weights = row.prefetch,
                        .weight_step = divide_up(row.prefetch_bytes, steps)};
  const auto* terms = reinterpret_cast<const int32_t*>(row.weights + row.channels * kLineStride);
  const int16_t* inputs = row.inputs;
  for (size_t first = 0; first < row.tiles; first += layout.height) {
    const Point point{.inputs = inputs,
                      .weights = row.weights,
                      .sums = row.sums + first * kTileSums,
                      .input_terms = row.input_terms + first * 36,
                      .weight_terms = terms,
                      .channels = row.channels,
                      .chunk_stride = layout.height * kChunk,
                      .accumulate = row.accumulate};
    multiply_strip<Kernel, Kernel::kMaxTiles>(point, smaller(layout.height, row.tiles - first),
                                              layout.point_stride, prefetcher);
    inputs += 6 * layout.point_stride;
  }
}

/// Transforms four columns of a tile back, along the rows and then down the columns.
RT_INLINE void transform_tile(const int32_t* from, size_t row_stride, size_t width,
                              size_t line_stride, int32_t* to) {
  uint32x4_t six = vdupq_n_u32(6);
  // Hidden from the compiler, which would take three instructions for one multiplication.
  asm("" : "+w"(six));
  uint32x4_t half_done[4][6];
  uint32x4_t sums[4];
  const auto to_sums = [&](uint32x4_t(&points)[6]) RT_INLINE_LAMBDA {
    points[0] *= six;
    points[5] *= six;
    points_to_sums(points, sums);
    // Each sum is finished here. Otherwise the compiler regroups the additions, and spills.
    RT_UNROLL for (uint32x4_t& sum : sums) asm("" : "+w"(sum));
  };
  RT_UNROLL for (size_t row = 0; row < 6; ++row, from += row_stride) {
    uint32x4_t points[6];
    RT_UNROLL for (size_t i = 0; i < 6; ++i) {
      points[i] = vreinterpretq_u32_s32(vld1q_s32(from + i * kPanel));
    }
    to_sums(points);
    // Two rows at a time keep an in-order core busy. More would not fit the registers.
    if (row % 2 == 1) asm volatile("");
    RT_UNROLL for (size_t column = 0; column < 4; ++column) half_done[column][row] = sums[column];
  }
  RT_UNROLL for (size_t column = 0; column < 4; ++column, to += width) {
    to_sums(half_done[column]);
    RT_UNROLL for (size_t line = 0; line < 4; ++line) {
      const int32x4_t scaled = vreinterpretq_s32_u32(sums[line] * kInverseOfNine);
      vst1q_s32(to + line * line_stride, scaled >> (kSumShifts[line] + kSumShifts[column]));
    }
  }
}

void transform_sums(const int32_t* from, size_t row_stride, size_t tiles, size_t width,
                    int32_t* to) {
  for (size_t tile = 0; tile < tiles; ++tile, from += kTileSums, to += 4 * width) {
    _Pragma("GCC unroll 1") for (size_t column = 0; column < kPanel; column += 4) {
      transform_tile(from + column, row_stride, width, 4 * tiles * width, to + column);
    }
  }
}

/// With 64 channels at a time, the reordered weights and a row of transformed ones take 21 KB of a
/// 32 KB L1 cache. Four cores share an L2 cache of 512 KB or 1 MB, and the inputs take 576 KB.
template <class Kernel>
constexpr WinogradKernels kernels_for(WinogradCosts costs) {
  using Own = Operands<Kernel>;
  return {.tile = {.rows = 32, .row_step = Kernel::kMaxTiles, .columns = 32, .depth = 64},
          .costs = costs,
          .transform_inputs = Own::kInputs,
          .transform_weights = {Own::template weights<0>, Own::template weights<1>,
                                Own::template weights<2>, Own::template weights<3>,
                                Own::template weights<4>, Own::template weights<5>},
          .multiply = multiply<Kernel>,
          .transform_sums = transform_sums,
          .row_sums = 6,
          .reorder_weights = reorder_weights<Kernel>,
          .thread_elements = 4096,
          .shared_elements = 8192};
}

#if defined(__aarch64__)
constexpr WinogradKernels kCrossed = kernels_for<Crossed>(kCortexA72Winograd);

#if defined(__linux__)
/// The implementer and the part number of the core that asks first. On big.LITTLE the answer must
/// not change, since a route's scratch is planned with it.
uint32_t first_core() {
  static uint32_t known = 0;
  uint32_t core = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (core != 0 || (getauxval(AT_HWCAP) & HWCAP_CPUID) == 0) return core;
  uint64_t id = 0;
  asm volatile("mrs %0, midr_el1" : "=r"(id));
  __atomic_compare_exchange_n(&known, &core, id & 0xFF00FFF0, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return __atomic_load_n(&known, __ATOMIC_RELAXED);
}

/// The Cortex-A57 and A72 have two pipes of 128 bits.
bool has_two_pipes() { return first_core() == 0x4100D070 || first_core() == 0x4100D080; }
#else
/// Only Linux lets a program read which core it has.
bool has_two_pipes() { return false; }
#endif
#endif

}  // namespace

constexpr WinogradKernels kWinograd = [] {
  WinogradKernels kernels = kernels_for<Plain>(kCortexA53Winograd);
#if defined(__aarch64__)
  kernels.variant = &kCrossed;
  kernels.prefers_variant = has_two_pipes;
#endif
  return kernels;
}();

}  // namespace rt::kernels::RT_ISA
