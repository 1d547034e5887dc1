// Completes generic/simd_extensions.h. A vector fills the shortest register that the set allows,
// and the code also runs on any longer one.
#pragma once

#include <riscv_vector.h>

#include <cstddef>

namespace rt::kernels::RT_ISA {

inline constexpr size_t kLanes = __riscv_v_min_vlen / 32;
/// Intrinsics take no vector of a fixed size, so a part of one goes through the stack.
inline constexpr bool kHasMasks = false;

}  // namespace rt::kernels::RT_ISA

#include "kernels/generic/simd_extensions.h"

namespace rt::kernels::RT_ISA {

RT_INLINE Floats fma(Floats a, Floats b, Floats c) {
  return __builtin_elementwise_fma(a.raw, b.raw, c.raw);
}

/// Clang makes one conversion of the two steps.
RT_INLINE Ints round_to_int(Floats x) {
  return __builtin_convertvector(round(x).raw, Batch<int32_t>);
}

/// Clang knows a clamp before a truncation as vnclip.
template <class To, class From, size_t... kIndex>
RT_INLINE Batch<To> clip(Lanewise<From> a, Lanewise<From> b, From low, From high,
                         std::index_sequence<kIndex...> /*lanes*/) {
  const auto half = [&](Lanewise<From> x) RT_INLINE_LAMBDA {
    const auto raised = __builtin_elementwise_max(x.raw, Lanewise<From>(low).raw);
    return __builtin_convertvector(__builtin_elementwise_min(raised, Lanewise<From>(high).raw),
                                   Batch<To, sizeof...(kIndex) / 2>);
  };
  return __builtin_shufflevector(half(a), half(b), kIndex...);
}
RT_INLINE Shorts narrow(Ints a, Ints b) {
  return clip<int16_t, int32_t>(a, b, INT16_MIN, INT16_MAX, std::make_index_sequence<2 * kLanes>());
}
RT_INLINE Bytes narrow(Shorts a, Shorts b) {
  return {clip<uint8_t, int16_t>(a, b, 0, UINT8_MAX, std::make_index_sequence<kByteLanes>())};
}

RT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  auto* lanes = reinterpret_cast<uint8_t*>(&x);
  const vuint8m1_t indices = __riscv_vle8_v_u8m1(lanes, kByteLanes);
  __riscv_vse8(lanes, __riscv_vluxei8(table, indices, kByteLanes), kByteLanes);
  return x;
}

RT_INLINE void copy_first(void* to, const void* from, size_t count) {
  if (__builtin_constant_p(count)) {
    // This leaves the vector in its register.
    __builtin_memcpy(to, from, count);
  } else {
    __riscv_vse8(static_cast<uint8_t*>(to),
                 __riscv_vle8_v_u8m1(static_cast<const uint8_t*>(from), count), count);
  }
}
RT_INLINE Bytes load_first(const void* from, size_t count) {
  Bytes x{};
  copy_first(&x, from, count);
  return x;
}
RT_INLINE void store_first(void* to, Bytes x, size_t count) { copy_first(to, &x, count); }

}  // namespace rt::kernels::RT_ISA
