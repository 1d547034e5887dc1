// Copies for runs too short to afford the C library's functions. A tail-predicated loop touches no
// byte past its count, which may be zero. GCC 12 cannot make such a loop of intrinsics.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"

namespace rt::kernels::RT_ISA {

RT_INLINE void copy(const uint8_t* from, size_t bytes, uint8_t* to) {
  __asm__ volatile(R"(
    wlstp.8 lr, %[bytes], 2f
  1:
    vldrb.u8 q0, [%[from]], #16
    vstrb.8 q0, [%[to]], #16
    letp lr, 1b
  2:)"
                   : [from] "+r"(from), [to] "+r"(to)
                   : [bytes] "r"(bytes)
                   : "lr", "q0", "memory");
}

RT_INLINE void fill(uint8_t value, size_t bytes, uint8_t* to) {
  __asm__ volatile(R"(
    wlstp.8 lr, %[bytes], 2f
    vdup.8 q0, %[value]
  1:
    vstrb.8 q0, [%[to]], #16
    letp lr, 1b
  2:)"
                   : [to] "+r"(to)
                   : [bytes] "r"(bytes), [value] "r"(value)
                   : "lr", "q0", "memory");
}

/// Copies runs that begin `from_step` bytes apart, to places `to_step` bytes apart.
RT_INLINE void copy_runs(const uint8_t* from, size_t from_step, size_t runs, size_t bytes,
                         uint8_t* to, size_t to_step) {
  for (; runs > 0; --runs, from += from_step, to += to_step) copy(from, bytes, to);
}

}  // namespace rt::kernels::RT_ISA
