// Integer products on the DSP instructions of a Cortex-M4, which treat a register as two int16.
// Widening a word of four bytes gives its even bytes in one register and its odd ones in another.
#include <arm_acle.h>

#include "kernels/integer_kernels.h"
#include "kernels/packing.h"

namespace rt::kernels::RT_ISA {
namespace {

struct Widened {
  int32_t even, odd;
};

/// At any alignment.
int32_t load_word(const void* from) {
  int32_t word = 0;
  __builtin_memcpy(&word, from, sizeof(word));
  return word;
}

// GCC does not fold a rotation into the intrinsics, so the odd halves are assembly.
Widened widen_unsigned(int32_t bytes) {
  int32_t odd = 0;
  __asm__("uxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(bytes));
  return {static_cast<int32_t>(__uxtb16(bytes)), odd};
}

Widened widen_signed(int32_t bytes) {
  int32_t odd = 0;
  __asm__("sxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(bytes));
  return {__sxtb16(bytes), odd};
}

Widened widen_and_add(int32_t bytes, Widened addend) {
  int32_t odd = 0;
  __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(odd) : "r"(addend.odd), "r"(bytes));
  return {__sxtab16(addend.even, bytes), odd};
}

/// Widens the inputs once for all columns. Two rows take turns word by word, so that one pointer
/// serves both; a last odd row stands alone.
void pack(const uint8_t* inputs, size_t stride, size_t rows, size_t depth, uint8_t* packed) {
  for (size_t row = 0; row < rows; ++row) {
    const size_t step = (row | 1) < rows ? 2 : 1;
    auto* to = reinterpret_cast<Widened*>(packed + row / 2 * 4 * depth) + row % 2;
    for (size_t k = 0; k < depth; k += 4, to += step) {
      *to = widen_unsigned(load_word(inputs + row * stride + k));
    }
  }
}

/// Four sums, their inputs and three pointers are all that the registers hold.
template <size_t kRows, size_t kColumns>
[[gnu::noinline]] void add_products(const Widened* x, const int8_t* w, const Widened* end,
                                    int32_t* sums, size_t stride) {
  int32_t totals[kRows * kColumns];
#pragma GCC unroll 4
  for (size_t i = 0; i < kRows * kColumns; ++i) {
    totals[i] = sums[i / kColumns * stride + i % kColumns];
  }
  for (; x != end; x += kRows, w += 4 * kPanel) {
#pragma GCC unroll 4
    for (size_t column = 0; column < kColumns; ++column) {
      const Widened weights = widen_signed(load_word(w + 4 * column));
#pragma GCC unroll 2
      for (size_t row = 0; row < kRows; ++row) {
        int32_t& total = totals[row * kColumns + column];
        total = __smlad(x[row].odd, weights.odd, __smlad(x[row].even, weights.even, total));
      }
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < kRows * kColumns; ++i) {
    sums[i / kColumns * stride + i % kColumns] = totals[i];
  }
}

void multiply(const IntegerGemm& gemm) {
  const size_t width = gemm.panels * kPanel;
  const size_t words = (gemm.depth + 3) / 4;
  if (!gemm.accumulate) __builtin_memset(gemm.sums, 0, gemm.rows * width * sizeof(int32_t));
  for (size_t row = 0; row < gemm.rows; row += 2) {
    const auto* x = reinterpret_cast<const Widened*>(gemm.inputs + row * gemm.input_stride);
    const bool pair = row + 1 < gemm.rows;
    for (size_t n = 0; n < width; n += pair ? 2 : 4) {
      const int8_t* w = gemm.weights + n / kPanel * gemm.panel_stride + n % kPanel * 4;
      int32_t* sums = gemm.sums + row * width + n;
      if (pair) {
        add_products<2, 2>(x, w, x + 2 * words, sums, width);
      } else {
        add_products<1, 4>(x, w, x + words, sums, width);
      }
    }
  }
}

int32_t negated_pair(int16_t low, int16_t high) {
  return static_cast<int32_t>(static_cast<uint32_t>(-high) << 16 | static_cast<uint16_t>(-low));
}

/// Channels `c` to `c + 3` of one pixel. Inlined, its loop would run out of registers.
[[gnu::noinline]] void sum_taps(const void* const* inputs, size_t pixels, size_t c, const int8_t* w,
                                const int8_t* end, Widened shift, int32_t* sums) {
  int32_t sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  for (; w != end; w += kPanel, inputs += pixels) {
    const Widened x = widen_unsigned(load_word(static_cast<const uint8_t*>(*inputs) + c));
    const Widened weights = widen_and_add(load_word(w), shift);
    sum0 = __smlabb(x.even, weights.even, sum0);
    sum1 = __smlabb(x.odd, weights.odd, sum1);
    sum2 = __smlatt(x.even, weights.even, sum2);
    sum3 = __smlatt(x.odd, weights.odd, sum3);
  }
  sums[0] = sum0;
  sums[1] = sum1;
  sums[2] = sum2;
  sums[3] = sum3;
}

void depthwise(const Depthwise& tile) {
  const size_t width = tile.panels * kPanel;
  const size_t panel_bytes = kPanel * tile.taps;
  for (size_t c = 0; c < width; c += 4) {
    const int16_t* zeros = tile.weight_zeros + c;
    const Widened shift{negated_pair(zeros[0], zeros[2]), negated_pair(zeros[1], zeros[3])};
    const auto* w =
        static_cast<const int8_t*>(tile.weights) + c / kPanel * panel_bytes + c % kPanel;
    for (size_t pixel = 0; pixel < tile.pixels; ++pixel) {
      sum_taps(tile.inputs + pixel, tile.pixels, c, w, w + panel_bytes, shift,
               static_cast<int32_t*>(tile.sums) + pixel * width + c);
    }
  }
}

// Each of these tiles takes about 1.7 KB of scratch.
constexpr IntegerGemmKernel kGemm{.tile = {.rows = 6, .row_step = 2, .columns = 16, .depth = 64},
                                  .multiply = multiply,
                                  .pack = pack,
                                  .packed_size = sizeof(int16_t)};

}  // namespace

extern const IntegerKernels kInteger{.gemm = {kGemm, kGemm, kGemm, kGemm},
                                     .depthwise_tile = {.pixels = 4, .channels = 64},
                                     .depthwise = depthwise};

}  // namespace rt::kernels::RT_ISA
