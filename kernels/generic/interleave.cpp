// The compiler finds each set's shuffles for these loops, once their sizes are constants.
#include "kernels/generic/vector_table.h"

namespace rt::kernels::RT_ISA {
namespace {

template <size_t kRows, class T>
void interleave_block(const std::byte* __restrict x, ptrdiff_t stride, std::byte* __restrict y) {
#pragma GCC unroll 1
  for (size_t i = 0; i < kLeastInterleaved; ++i) {
    for (size_t row = 0; row < kRows; ++row) {
      T value;
      __builtin_memcpy(&value, x + static_cast<ptrdiff_t>(row) * stride + i * sizeof(T), sizeof(T));
      __builtin_memcpy(y + (i * kRows + row) * sizeof(T), &value, sizeof(T));
    }
  }
}

template <size_t kRows, class T>
void interleave_rows(const std::byte* x, ptrdiff_t stride, size_t count, std::byte* y) {
  for (size_t next = 0; next < count; next += kLeastInterleaved) {
    // A ragged end repeats some elements.
    const size_t i = next + kLeastInterleaved <= count ? next : count - kLeastInterleaved;
    interleave_block<kRows, T>(x + i * sizeof(T), stride, y + i * kRows * sizeof(T));
  }
}

}  // namespace

void interleave(const std::byte* x, ptrdiff_t stride, size_t rows, size_t count,
                size_t element_bytes, std::byte* y) {
  static constexpr decltype(&interleave_rows<2, uint8_t>) kKernels[][2] = {
      {interleave_rows<2, uint8_t>, interleave_rows<2, uint32_t>},
      {interleave_rows<3, uint8_t>, interleave_rows<3, uint32_t>},
      {interleave_rows<4, uint8_t>, interleave_rows<4, uint32_t>}};
  kKernels[rows - 2][element_bytes == 1 ? 0 : 1](x, stride, count, y);
}

}  // namespace rt::kernels::RT_ISA
