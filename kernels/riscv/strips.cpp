#include "kernels/riscv/strips.h"

namespace rt::kernels::RT_ISA {

void UnpackedWeights::unpack(const int8_t* weights, size_t panel_stride, size_t depth) const {
  // A copy, which no store can change.
  const UnpackedWeights own = *this;
  with_group(kPanel, [&](auto group) RT_INLINE_LAMBDA {
    for (size_t n = 0; n < own.pitch; n += kPanel, weights += panel_stride) {
      int16_t* to = own.data + n;
      const auto store = [&](size_t /*k*/, auto of_k) RT_INLINE_LAMBDA {
        __riscv_vse16(to, of_k, kPanel);
        to += own.pitch;
      };
      for (size_t k = 0; k < depth; k += kDepthStep) {
        RT_UNROLL for (size_t i = 0; i < kDepthStep; i += 4) {
          PackedWeights{weights}.for_four(group, k + i, kPanel, store);
        }
      }
    }
  });
}

}  // namespace rt::kernels::RT_ISA
