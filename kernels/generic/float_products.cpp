// The float products, for every instruction set.
#include "kernels/depthwise_kernels.h"
#include "kernels/float_kernels.h"
#include "kernels/generic/bundle.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {

extern const LineKernels kLines;
void finish(const OutputStage& stage, const SumTile& tile);
bool can_requantize(const OutputStage& stage, float depth);

namespace {

/// The vectors side by side within a panel. With six rows, two fill 16 registers.
#if defined(__aarch64__)
constexpr size_t kVectors = 4;
#else
constexpr size_t kVectors = kLanes == kPanel ? 1 : kLanes == 1 ? 4 : 2;
#endif
constexpr size_t kWidth = kVectors * kLanes;
#if defined(__arm__) || defined(__aarch64__)
/// With more, ARMv7 spills, and AArch64 has no room to load ahead.
constexpr size_t kRows = kLanes == 1 ? 2 : 4;
#else
constexpr size_t kRows = kLanes == 1 ? 2 : 6;
#endif
/// Where one vector spans a panel there are 32 registers, which takes several panels to fill.
constexpr size_t kMaxPanels = kLanes == kPanel ? 4 : 1;
/// Several panels fit the L1 cache only up to this depth.
constexpr size_t kMaxDepth = kMaxPanels > 1 ? 96 : SIZE_MAX;

#if defined(__aarch64__) && !defined(RT_SCALAR_SET)
/// sum += weights * x[kLane]. With the intrinsic, GCC moves the sums from register to register.
template <int kLane>
RT_INLINE void add_product(Floats& sum, Floats weights, Floats x) {
  asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
               : "+w"(sum.raw.data)
               : "w"(weights.raw.data), "w"(x.raw.data), "i"(kLane));
}
#endif

/// Computes `kCount` rows of kWidth columns in each of `kPanels` panels, and prefetches `step` more
/// bytes for each k.
template <size_t kCount, size_t kPanels, size_t kAcross = (kPanels * kVectors)>
RT_INLINE void multiply_block(const FloatGemm& gemm, const float* a, const float* b, float* c,
                              uintptr_t prefetch, size_t step) {
  Floats sums[kCount][kAcross];
  const auto for_each_sum = [](const auto& body) RT_INLINE_LAMBDA {
    for_each_index<kCount * kAcross>([&](size_t n)
                                         RT_INLINE_LAMBDA { body(n / kAcross, n % kAcross); });
  };
  if (gemm.accumulate) {
    for_each_sum([&](size_t row, size_t i) RT_INLINE_LAMBDA {
      sums[row][i] = load(c + row * gemm.c_stride + i * kLanes);
    });
  } else {
    for_each_sum([&](size_t row, size_t i) RT_INLINE_LAMBDA { sums[row][i] = 0.0F; });
  }
  size_t k = 0;
#if defined(__aarch64__) && !defined(RT_SCALAR_SET)
  // Here fma can take a factor from any lane, so one load of each row serves four k. The weights
  // come two k at a time, so that an in-order core need not wait for them.
  const float* next_weights = b;
  for (const float* inputs = a; k + kLanes <= gemm.depth; k += kLanes, inputs += kLanes) {
    const auto x = make_bundle<kCount>(
        [&](size_t row) RT_INLINE_LAMBDA { return load(inputs + row * gemm.a_stride); });
    const auto load_weights = [&]() RT_INLINE_LAMBDA {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch));
      prefetch += step;
      const auto weights = load(next_weights, WholeVectors<kAcross>());
      next_weights += gemm.b_stride;
      return weights;
    };
    const auto add_two = [&]<int kLane>() RT_INLINE_LAMBDA {
      const auto even = load_weights();
      const auto odd = load_weights();
      for_each_sum([&](size_t row, size_t i) RT_INLINE_LAMBDA {
        add_product<kLane>(sums[row][i], even.parts[i], x.parts[row]);
      });
      for_each_sum([&](size_t row, size_t i) RT_INLINE_LAMBDA {
        add_product<kLane + 1>(sums[row][i], odd.parts[i], x.parts[row]);
      });
    };
    add_two.template operator()<0>();
    add_two.template operator()<2>();
  }
#elif defined(__riscv_v)
  // A load takes no index here, so several k must share the additions that find each row.
#pragma GCC unroll 4
#endif
  for (; k < gemm.depth; ++k, prefetch += step) {
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, kPanels > 1 ? 2 : 3);
    Floats weights[kAcross];
    for_each_index<kAcross>([&](size_t i) RT_INLINE_LAMBDA {
      weights[i] = load(b + k * gemm.b_stride + i * (kPanels > 1 ? gemm.panel_stride : kLanes));
    });
    for_each_sum([&](size_t row, size_t i) RT_INLINE_LAMBDA {
      sums[row][i] = fma(a[row * gemm.a_stride + k], weights[i], sums[row][i]);
    });
  }
  for_each_sum([&](size_t row, size_t i)
                   RT_INLINE_LAMBDA { store(c + row * gemm.c_stride + i * kLanes, sums[row][i]); });
}

/// Takes `kCount` rows at a time from `row` on, and what is left in smaller blocks. The blocks take
/// turns at the panels from `next` on, and together prefetch them.
template <size_t kCount, size_t kPanels>
RT_INLINE void multiply_rows(const FloatGemm& gemm, size_t row, const float* b, float* c,
                             uintptr_t next, size_t step) {
  for (; row + kCount <= gemm.rows; row += kCount) {
    const size_t block = divide_up(row, kRows);
    const uintptr_t prefetch = next + block % kPanels * gemm.panel_stride * sizeof(float) +
                               block / kPanels * gemm.depth * step;
    multiply_block<kCount, kPanels>(gemm, gemm.a + row * gemm.a_stride, b, c + row * gemm.c_stride,
                                    prefetch, step);
  }
  if constexpr (kCount > 1) {
    multiply_rows<(kCount > 2 ? kCount - 2 : 1), kPanels>(gemm, row, b, c, next, step);
  }
}

/// Takes `kPanels` panels at a time from `column` on, and what is left in narrower blocks.
template <size_t kPanels>
void multiply_columns(const FloatGemm& gemm, size_t column) {
  const size_t turns = divide_up(gemm.rows, kRows) / kPanels;
  const size_t step = kPanel * sizeof(float) / (turns > 1 ? turns : 1);
  for (; column + kPanels * kWidth <= gemm.panels * kPanel; column += kPanels * kWidth) {
    const float* b = gemm.b + column / kPanel * gemm.panel_stride + column % kPanel;
    size_t k = 0;
    do {
      // A copy, which no store can change.
      FloatGemm piece = gemm;
      piece.a += k;
      piece.depth = smaller(gemm.depth - k, kMaxDepth);
      piece.accumulate = gemm.accumulate || k != 0;
      const float* weights = b + k * gemm.b_stride;
      k += piece.depth;
      const size_t next = k < gemm.depth ? k * gemm.b_stride : kPanels * gemm.panel_stride;
      multiply_rows<kRows, kPanels>(piece, 0, weights, gemm.c + column,
                                    reinterpret_cast<uintptr_t>(b) + next * sizeof(float), step);
    } while (k < gemm.depth);
  }
  if constexpr (kPanels > 1) multiply_columns<kPanels / 2>(gemm, column);
}

void multiply(const FloatGemm& gemm) {
  if (gemm.rows == 0) return;
  if constexpr (kLanes == kPanel / 2) {
    // With fewer rows than this, one vector has too few chains to gain anything.
    constexpr size_t kHalfRows = 8;
    if (gemm.ends_in_half && gemm.rows >= kHalfRows && !gemm.accumulate) {
      FloatGemm whole = gemm;
      whole.panels -= 1;
      multiply_columns<kMaxPanels>(whole, 0);
      const float* b = whole.b + whole.panels * whole.panel_stride;
      for (size_t next = 0; next < whole.rows; next += kHalfRows) {
        // The last block repeats some rows.
        const size_t row = smaller(next, whole.rows - kHalfRows);
        multiply_block<kHalfRows, 1, 1>(whole, whole.a + row * whole.a_stride, b,
                                        whole.c + row * whole.c_stride + whole.panels * kPanel,
                                        reinterpret_cast<uintptr_t>(b), 0);
      }
      return;
    }
  }
  multiply_columns<kMaxPanels>(gemm, 0);
}

void depthwise(const Depthwise& operands) {
  const Depthwise tile = operands;
  const size_t width = tile.panels * kPanel;
  for (size_t pixel = 0; pixel < tile.pixels; pixel += kPixelStep) {
    for (size_t channel = 0; channel < width; channel += kWidth) {
      const float* weights = static_cast<const float*>(tile.weights) +
                             channel / kPanel * kPanel * tile.taps + channel % kPanel;
      Floats sums[kPixelStep][kVectors];
      RT_UNROLL for (auto& row : sums) { RT_UNROLL for (Floats& sum : row) sum = 0.0F; }
      for (size_t tap = 0; tap < tile.taps; ++tap) {
        RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
          const auto* x = static_cast<const float*>(tile.inputs[tap * tile.pixels + pixel + row]);
          RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
            sums[row][i] = fma(load(x + channel + i * kLanes),
                               load(weights + tap * kPanel + i * kLanes), sums[row][i]);
          }
        }
      }
      float* to = static_cast<float*>(tile.sums) + pixel * width + channel;
      RT_UNROLL for (size_t row = 0; row < kPixelStep; ++row) {
        RT_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          store(to + row * width + i * kLanes, sums[row][i]);
        }
      }
    }
  }
}

}  // namespace

// Without vectors the device is likely small, and so are the tiles.
extern const FloatKernels kFloat{
    .gemm_tile =
        kLanes == 1
            ? GemmTile{.rows = 4, .row_step = kRows, .columns = 16, .depth = 32}
            : GemmTile{.rows = 66 / kRows * kRows, .row_step = kRows, .columns = 256, .depth = 384},
    .gemm = multiply,
    .depthwise_tile = kLanes == 1 ? DepthwiseTile{.pixels = 4, .channels = 16}
                                  : DepthwiseTile{.pixels = 28, .channels = 96},
    .depthwise = depthwise,
    .lines = kLanes == 1 ? nullptr : &kLines,
    .finish = finish,
    .can_requantize = can_requantize};

}  // namespace rt::kernels::RT_ISA
