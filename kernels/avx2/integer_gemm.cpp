// Integer products on AVX2, which has no exact dot product of bytes. vpmaddubsw adds two products
// into a saturating int16; the weights' headroom says how many such results fit one int16 before
// they must be widened. Without headroom both operands are widened first.
#include "kernels/avx2/products.h"

namespace rt::kernels::avx2 {
namespace {

/// Some rows of one panel, over a depth at which the panel stays in the L1 cache.
struct Strip {
  const uint8_t* inputs;
  size_t input_stride;
  const void* weights;
  size_t depth;
  int32_t* sums;
  size_t sum_stride;
  bool accumulate;
  /// The strip prefetches from this address, which moves on by `prefetch_step` for every 16 k.
  uintptr_t prefetch;
  size_t prefetch_step;
};

template <size_t kRows>
struct Sums {
  RT_INLINE explicit Sums(const Strip& strip) {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      const int32_t* from = strip.sums + row * strip.sum_stride;
      left[row] = strip.accumulate ? load(from) : _mm256_setzero_si256();
      right[row] = strip.accumulate ? load(from + 8) : _mm256_setzero_si256();
    }
  }
  /// Also moves the strip on to the next rows.
  RT_INLINE void save(Strip& strip) const {
    RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
      store(strip.sums + row * strip.sum_stride, left[row]);
      store(strip.sums + row * strip.sum_stride + 8, right[row]);
    }
    strip.inputs += kRows * strip.input_stride;
    strip.sums += kRows * strip.sum_stride;
  }
  Vector left[kRows], right[kRows];
};

RT_INLINE void prefetch(Strip& strip, size_t depth) {
  __builtin_prefetch(reinterpret_cast<const void*>(strip.prefetch));
  strip.prefetch += strip.prefetch_step / (16 / depth);
}

template <size_t kHeadroom>
struct WithHeadroom {
  /// Their int32 and int16 sums, two vectors of weights and two temporaries fill the 16 registers.
  static constexpr size_t kMaxRows = 3;
  static constexpr size_t kMaxDepth = 768;

  RT_INLINE const void* prepare(const int8_t* weights, size_t /*depth*/) { return weights; }

  /// Adds pairs of int16 to int32. There is no register left for the ones.
  RT_INLINE static void widen_into(Vector& sums, Vector pairs) {
    static constexpr Vector kOnes = {0x1000100010001, 0x1000100010001, 0x1000100010001,
                                     0x1000100010001};
    asm volatile("vpmaddwd %1, %0, %0" : "+x"(pairs) : "m"(kOnes));
    sums = pinned(_mm256_add_epi32(sums, pairs));
  }

  template <size_t kRows>
  RT_INLINE static void run(Strip& strip) {
    Sums<kRows> sums(strip);
    const auto* weights = static_cast<const int8_t*>(strip.weights);
    const uint8_t* end = strip.inputs + strip.depth;
    for (const uint8_t* inputs = strip.inputs; inputs < end; inputs += 16) {
      // A lone row has no other strips to share the four cache lines with.
      constexpr size_t kLines = kRows == 1 ? 4 : 1;
      RT_UNROLL for (size_t line = 0; line < kLines; ++line) prefetch(strip, 16 / kLines);
      Vector left[kRows];
      Vector right[kRows];
      RT_UNROLL for (size_t k = 0; k < 16; k += 4, weights += 64) {
        const Vector left_weights = pinned(load(weights));
        const Vector right_weights = pinned(load(weights + 32));
        RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
          const Vector x = pinned(broadcast_word(inputs + row * strip.input_stride + k));
          const Vector a = pinned(_mm256_maddubs_epi16(x, left_weights));
          const Vector b = pinned(_mm256_maddubs_epi16(x, right_weights));
          left[row] = k % kHeadroom == 0 ? a : pinned(_mm256_add_epi16(left[row], a));
          right[row] = k % kHeadroom == 0 ? b : pinned(_mm256_add_epi16(right[row], b));
          if ((k + 4) % kHeadroom == 0) {
            widen_into(sums.left[row], left[row]);
            widen_into(sums.right[row], right[row]);
          }
        }
      }
    }
    sums.save(strip);
  }
};

void widen_inputs(const uint8_t* inputs, size_t stride, size_t rows, size_t depth,
                  uint8_t* packed) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t k = 0; k < depth; k += 16, packed += 32) {
      store(packed, _mm256_cvtepu8_epi16(load_half(inputs + row * stride + k)));
    }
  }
}

/// Reads the int16 of widen_inputs(), and widens each piece of a panel once for all rows.
class WithoutHeadroom {
 public:
  static constexpr size_t kMaxRows = 4;
  static constexpr size_t kMaxDepth = 256;

  /// Gives int16 [depth / 2][16][2].
  RT_INLINE const void* prepare(const int8_t* weights, size_t depth) {
    for (size_t k = 0; k < depth; k += 4) {
      RT_UNROLL for (size_t part = 0; part < 4; ++part) {
        wide_[k + part] = widen_pairs(weights + k * kPanel + part % 2 * 32, part / 2);
      }
    }
    return wide_;
  }

  template <size_t kRows>
  RT_INLINE static void run(Strip& strip) {
    Sums<kRows> sums(strip);
    const auto* weights = static_cast<const Vector*>(strip.weights);
    const uint8_t* end = strip.inputs + 2 * strip.depth;
    for (const uint8_t* inputs = strip.inputs; inputs < end; inputs += 8) {
      prefetch(strip, 4);
      RT_UNROLL for (size_t pair = 0; pair < 2; ++pair, weights += 2) {
        const Vector left_weights = pinned(weights[0]);
        const Vector right_weights = pinned(weights[1]);
        RT_UNROLL for (size_t row = 0; row < kRows; ++row) {
          const Vector x = pinned(broadcast_word(inputs + row * strip.input_stride + 4 * pair));
          const Vector a = _mm256_madd_epi16(x, left_weights);
          const Vector b = _mm256_madd_epi16(x, right_weights);
          sums.left[row] = pinned(_mm256_add_epi32(sums.left[row], a));
          sums.right[row] = pinned(_mm256_add_epi32(sums.right[row], b));
        }
      }
    }
    sums.save(strip);
  }

 private:
  Vector wide_[kMaxDepth];
};

template <class Kernel, size_t kRows = Kernel::kMaxRows>
RT_INLINE void run_rows(Strip& strip, size_t rows) {
  for (; rows >= kRows; rows -= kRows) Kernel::template run<kRows>(strip);
  if constexpr (kRows > 1) run_rows<Kernel, kRows - 1>(strip, rows);
}

/// Takes the weights in the order in which they are stored, and each piece only once.
template <class Kernel, size_t kInputSize = 1>
void multiply(const IntegerGemm& gemm) {
  Kernel kernel;
  // All the strips of one piece together prefetch the next; a lone strip stays closer.
  const size_t strips = (gemm.rows + Kernel::kMaxRows - 1) / Kernel::kMaxRows;
  const size_t prefetch_step = 16 * kPanel / strips;
  for (size_t panel = 0; panel < gemm.panels; ++panel) {
    size_t k = 0;
    do {
      const int8_t* weights = gemm.weights + panel * gemm.panel_stride + k * kPanel;
      const size_t depth = gemm.depth - k < Kernel::kMaxDepth ? gemm.depth - k : Kernel::kMaxDepth;
      const size_t ahead = strips == 1 && depth > 128 ? 128 : depth;
      Strip strip{.inputs = gemm.inputs + k * kInputSize,
                  .input_stride = gemm.input_stride,
                  .weights = kernel.prepare(weights, depth),
                  .depth = depth,
                  .sums = gemm.sums + panel * kPanel,
                  .sum_stride = gemm.panels * kPanel,
                  .accumulate = gemm.accumulate || k != 0,
                  .prefetch = reinterpret_cast<uintptr_t>(weights) + ahead * kPanel,
                  .prefetch_step = prefetch_step};
      run_rows<Kernel>(strip, gemm.rows);
      k += depth;
    } while (k < gemm.depth);
  }
}

constexpr GemmTile kTile{.rows = 66, .row_step = 3, .columns = 64, .depth = 4608};
constexpr GemmTile kWideTile{.rows = 64, .row_step = 4, .columns = 64, .depth = 1536};

}  // namespace

void multiply_words(const WordGemm& gemm) {
  const size_t strips = (gemm.rows + WithoutHeadroom::kMaxRows - 1) / WithoutHeadroom::kMaxRows;
  Strip strip{.inputs = reinterpret_cast<const uint8_t*>(gemm.inputs),
              .input_stride = gemm.input_stride * sizeof(int16_t),
              .weights = gemm.weights,
              .depth = gemm.depth,
              .sums = gemm.sums,
              .sum_stride = kPanel,
              .accumulate = gemm.accumulate,
              .prefetch = reinterpret_cast<uintptr_t>(gemm.weights + gemm.depth * kPanel),
              .prefetch_step = 16 * kPanel * sizeof(int16_t) / strips};
  run_rows<WithoutHeadroom>(strip, gemm.rows);
}

extern const IntegerKernels kInteger{
    .gemm = {{kWideTile, multiply<WithoutHeadroom, 2>, widen_inputs, 2},
             {kTile, multiply<WithHeadroom<4>>},
             {kTile, multiply<WithHeadroom<8>>},
             {kTile, multiply<WithHeadroom<16>>}},
    .depthwise_tile = {.pixels = 28, .channels = 192},
    .depthwise = integer_depthwise,
    .winograd = &kWinograd};

}  // namespace rt::kernels::avx2
