// A file that is compiled for one kernel set must not call inline functions from outside that set's
// namespace, such as std::min or those of std::array: the linker may keep that copy for every CPU.
// Those here are the exception, since they are always inlined and leave no symbol.
#pragma once

#include <cstddef>

#define RT_INLINE [[gnu::always_inline]] inline
/// Follows the parameters of a lambda in an inner loop.
#define RT_INLINE_LAMBDA __attribute__((always_inline))
/// Precedes a loop with a constant count.
#define RT_UNROLL _Pragma("GCC unroll 24")

namespace rt::kernels {

RT_INLINE constexpr size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
RT_INLINE constexpr size_t divide_up(size_t size, size_t step) { return (size + step - 1) / step; }
RT_INLINE constexpr size_t round_up(size_t size, size_t step) {
  return divide_up(size, step) * step;
}

}  // namespace rt::kernels
