// Completes generic/simd_extensions.h for WebAssembly. Both vector sets include it first.
#pragma once

#include <wasm_simd128.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/inline.h"
#include "kernels/packing.h"
#include "kernels/wasm/exact_fma.h"
#include "kernels/wasm/parts.h"

namespace rt::kernels::RT_ISA {

inline constexpr size_t kLanes = 4;
inline constexpr bool kHasMasks = false;

// A constant vector takes 18 bytes of code wherever it is used. These overloads keep the compiler
// from making one of a constant number, and leave that to the host.
template <size_t... kIndex>
RT_INLINE auto splat(float value, std::index_sequence<kIndex...> /*lanes*/) {
  if (__builtin_constant_p(value)) asm("" : "+r"(value));
  using Vector [[gnu::vector_size(sizeof(v128_t))]] = float;
  return Vector{value, value, value, value};
}
template <size_t... kIndex>
RT_INLINE v128_t splat(int32_t value, std::index_sequence<kIndex...> /*lanes*/) {
  if (__builtin_constant_p(value) && value != 0) asm("" : "+r"(value));
  return wasm_i32x4_splat(value);
}

}  // namespace rt::kernels::RT_ISA

#include "kernels/generic/simd_extensions.h"

namespace rt::kernels::RT_ISA {

RT_INLINE v128_t v128_of(auto x) { return reinterpret<v128_t>(x); }

#if defined(__wasm_relaxed_simd__)
inline constexpr bool kHasRelaxedSimd = true;

/// A host may round the product, but then probes.h rules the set out.
RT_INLINE Floats fma(Floats a, Floats b, Floats c) {
  return from_bits(wasm_f32x4_relaxed_madd(v128_of(a), v128_of(b), v128_of(c)));
}
/// Hosts differ only for values that do not fit, which the callers exclude.
RT_INLINE Ints round_to_int(Floats x) { return wasm_i32x4_relaxed_trunc_f32x4(v128_of(round(x))); }
#else
inline constexpr bool kHasRelaxedSimd = false;

RT_INLINE Floats fma(Floats a, Floats b, Floats c) {
  return from_bits(exact_fma(v128_of(a), v128_of(b), v128_of(c)));
}
RT_INLINE Ints round_to_int(Floats x) { return wasm_i32x4_trunc_sat_f32x4(v128_of(round(x))); }
#endif

RT_INLINE Shorts narrow(Ints a, Ints b) {
  return reinterpret<Shorts>(wasm_i16x8_narrow_i32x4(a.raw, b.raw));
}
RT_INLINE Bytes narrow(Shorts a, Shorts b) {
  return reinterpret<Bytes>(wasm_u8x16_narrow_i16x8(v128_of(a), v128_of(b)));
}

/// A swizzle covers only 16 entries, and sixteen of those take longer than this.
RT_INLINE Bytes look_up(const uint8_t* table, Bytes x) {
  Bytes entries = x;
  RT_UNROLL for (size_t i = 0; i < kByteLanes; ++i) entries.raw[i] = table[x.raw[i]];
  return entries;
}

RT_INLINE Bytes load_first(const void* from, size_t count) {
  if (!__builtin_constant_p(count)) return reinterpret<Bytes>(load_some_bytes(from, count));
  Bytes x{};
  __builtin_memcpy(&x, from, count);
  return x;
}
RT_INLINE void store_first(void* to, Bytes x, size_t count) {
  if (!__builtin_constant_p(count)) return store_some_bytes(to, v128_of(x), count);
  __builtin_memcpy(to, &x, count);
}

/// Hides where a pointer came from, so that each access through it takes a constant offset. The
/// compiler would otherwise give many of them an addition of their own.
template <class T>
RT_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

/// Of whole panels of floats or int32. A host calls out of the module for a memory.fill.
template <class T>
RT_INLINE void fill_with_zeros(T* sums, size_t count) {
  for (const T* end = sums + count; sums != end; sums += kPanel) {
    sums = opaque(sums);
    RT_UNROLL for (size_t i = 0; i < kPanel; i += kLanes) wasm_v128_store(sums + i, v128_t{});
  }
}

// Additions whose operands stay in this order. Cranelift computes the left one first, and Clang
// would put the term there. All terms of a sum would then need registers at once.
RT_INLINE v128_t add_int32(v128_t sum, v128_t term) {
  asm("local.get %1\nlocal.get %2\ni32x4.add\nlocal.set %0" : "=r"(sum) : "r"(sum), "r"(term));
  return sum;
}
RT_INLINE v128_t add_int16(v128_t sum, v128_t term) {
  asm("local.get %1\nlocal.get %2\ni16x8.add\nlocal.set %0" : "=r"(sum) : "r"(sum), "r"(term));
  return sum;
}

}  // namespace rt::kernels::RT_ISA
