// The vectors of simd.h on Clang's vector extensions, for processors that xsimd does not know;
// simd_scalar.h says what each operation means.
//
// A kernel folder completes this in a header of its own, which its sets compile with `-include`.
// That header defines kLanes (4, 8 or 16) and kHasMasks, includes this one, and then defines the
// hooks that are declared below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/inline.h"

#define RT_SIMD_EXTENSIONS

namespace rt::kernels::RT_ISA {

inline constexpr size_t kByteLanes = 4 * kLanes;

template <class T, size_t kCount = kByteLanes / sizeof(T)>
using Batch [[gnu::vector_size(kCount * sizeof(T))]] = T;

template <class To, class From>
RT_INLINE To reinterpret(From x) {
  return __builtin_bit_cast(To, x);
}

template <class T, size_t... kIndex>
RT_INLINE Batch<T> splat(T value, std::index_sequence<kIndex...> /*lanes*/) {
  return Batch<T>{(static_cast<void>(kIndex), value)...};
}

template <class T>
struct Lanewise {
  Lanewise() = default;
  RT_INLINE Lanewise(T value)
      : raw(splat(value, std::make_index_sequence<kByteLanes / sizeof(T)>())) {}
  RT_INLINE Lanewise(Batch<T> batch) : raw(batch) {}
  Batch<T> raw;
};
using Floats = Lanewise<float>;
using Ints = Lanewise<int32_t>;
using Shorts = Lanewise<int16_t>;
/// Each lane is 0 or -1.
struct Mask {
  Batch<int32_t> raw;
};
struct Bytes {
  Batch<uint8_t> raw;
};

// The hooks.
RT_INLINE Floats fma(Floats a, Floats b, Floats c);
RT_INLINE Ints round_to_int(Floats x);
/// These saturate. The lanes of `a` come first, in their order, and then those of `b`.
RT_INLINE Shorts narrow(Ints a, Ints b);
RT_INLINE Bytes narrow(Shorts a, Shorts b);
RT_INLINE Bytes look_up(const uint8_t* table, Bytes x);
/// These touch only `count` bytes of memory, from 1 to kByteLanes. The other lanes load as zero.
RT_INLINE Bytes load_first(const void* from, size_t count);
RT_INLINE void store_first(void* to, Bytes x, size_t count);

/// The pointer's type tells its alignment, without which RISC-V would load bytes.
template <class T, size_t kCount = kByteLanes / sizeof(T)>
RT_INLINE Batch<T, kCount> load_batch(const T* from) {
  Batch<T, kCount> x;
  __builtin_memcpy(&x, from, sizeof(x));
  return x;
}

RT_INLINE Floats load(const float* from) { return load_batch<float>(from); }
RT_INLINE Ints load(const int32_t* from) { return load_batch<int32_t>(from); }
RT_INLINE Ints load(const uint8_t* from) {
  return __builtin_convertvector(load_batch<uint8_t, kLanes>(from), Batch<int32_t>);
}
RT_INLINE Ints load(const int8_t* from) {
  return __builtin_convertvector(load_batch<int8_t, kLanes>(from), Batch<int32_t>);
}
RT_INLINE Bytes load_bytes(const uint8_t* from) { return {load_batch<uint8_t>(from)}; }
RT_INLINE void store(float* to, Floats x) { __builtin_memcpy(to, &x, sizeof(x)); }
RT_INLINE void store(int32_t* to, Ints x) { __builtin_memcpy(to, &x, sizeof(x)); }
RT_INLINE void store(uint8_t* to, Bytes x) { __builtin_memcpy(to, &x, sizeof(x)); }

RT_INLINE Ints bits_of(Floats x) { return reinterpret<Batch<int32_t>>(x.raw); }
RT_INLINE Floats from_bits(Ints x) { return reinterpret<Batch<float>>(x.raw); }
RT_INLINE Floats to_float(Ints x) { return __builtin_convertvector(x.raw, Batch<float>); }

RT_INLINE Mask operator==(Floats a, Floats b) { return {a.raw == b.raw}; }
RT_INLINE Mask operator!=(Floats a, Floats b) { return {a.raw != b.raw}; }
RT_INLINE Mask operator<(Floats a, Floats b) { return {a.raw < b.raw}; }
RT_INLINE Mask operator<=(Floats a, Floats b) { return {a.raw <= b.raw}; }
RT_INLINE Mask operator&(Mask a, Mask b) { return {a.raw & b.raw}; }
RT_INLINE Mask operator|(Mask a, Mask b) { return {a.raw | b.raw}; }
RT_INLINE bool any(Mask mask) { return __builtin_reduce_or(mask.raw) != 0; }
RT_INLINE Floats select(Mask mask, Floats yes, Floats no) { return mask.raw ? yes.raw : no.raw; }
RT_INLINE Floats keep(Mask mask, Floats x) { return from_bits(mask.raw & bits_of(x).raw); }

RT_INLINE Floats operator+(Floats a, Floats b) { return a.raw + b.raw; }
RT_INLINE Floats operator-(Floats a, Floats b) { return a.raw - b.raw; }
RT_INLINE Floats operator*(Floats a, Floats b) { return a.raw * b.raw; }
RT_INLINE Floats operator/(Floats a, Floats b) { return a.raw / b.raw; }
RT_INLINE Floats sqrt(Floats x) { return __builtin_elementwise_sqrt(x.raw); }
RT_INLINE Floats abs(Floats x) { return __builtin_elementwise_abs(x.raw); }
RT_INLINE Floats round(Floats x) { return __builtin_elementwise_rint(x.raw); }
#if defined(__wasm__)
// Clang 22 turns the selections into relaxed instructions, which leave zeros and NaN to the host.
RT_INLINE Floats min(Floats a, Floats b) { return __builtin_wasm_pmin_f32x4(b.raw, a.raw); }
RT_INLINE Floats max(Floats a, Floats b) { return __builtin_wasm_pmax_f32x4(b.raw, a.raw); }
#else
RT_INLINE Floats min(Floats a, Floats b) { return select(a < b, a, b); }
RT_INLINE Floats max(Floats a, Floats b) { return select(b < a, a, b); }
#endif
RT_INLINE Floats loose_min(Floats a, Floats b) { return min(a, b); }
RT_INLINE Floats loose_max(Floats a, Floats b) { return max(a, b); }

RT_INLINE Batch<uint32_t> as_unsigned(Ints x) { return reinterpret<Batch<uint32_t>>(x.raw); }
RT_INLINE Ints as_signed(Batch<uint32_t> x) { return reinterpret<Batch<int32_t>>(x); }
RT_INLINE Ints operator+(Ints a, Ints b) { return as_signed(as_unsigned(a) + as_unsigned(b)); }
RT_INLINE Ints operator-(Ints a, Ints b) { return as_signed(as_unsigned(a) - as_unsigned(b)); }
RT_INLINE Ints operator*(Ints a, Ints b) { return as_signed(as_unsigned(a) * as_unsigned(b)); }
RT_INLINE Ints operator&(Ints a, Ints b) { return a.raw & b.raw; }
RT_INLINE Ints operator|(Ints a, Ints b) { return a.raw | b.raw; }
RT_INLINE Ints operator^(Ints a, Ints b) { return a.raw ^ b.raw; }
RT_INLINE Ints operator<<(Ints x, int bits) { return x.raw << bits; }
RT_INLINE Ints operator>>(Ints x, int bits) { return x.raw >> bits; }
RT_INLINE Ints min(Ints a, Ints b) { return __builtin_elementwise_min(a.raw, b.raw); }
RT_INLINE Ints max(Ints a, Ints b) { return __builtin_elementwise_max(a.raw, b.raw); }
RT_INLINE Ints max_unsigned(Ints a, Ints b) {
  return as_signed(__builtin_elementwise_max(as_unsigned(a), as_unsigned(b)));
}
RT_INLINE Bytes min(Bytes a, Bytes b) { return {__builtin_elementwise_min(a.raw, b.raw)}; }
RT_INLINE Bytes max(Bytes a, Bytes b) { return {__builtin_elementwise_max(a.raw, b.raw)}; }

RT_INLINE Bytes pack(const Ints* x, Shorts zero) {
  const auto half = [&](size_t i) RT_INLINE_LAMBDA {
    return Shorts(__builtin_elementwise_add_sat(narrow(x[i], x[i + 1]).raw, zero.raw));
  };
  return narrow(half(0), half(2));
}
RT_INLINE Bytes in_order(Bytes x) { return x; }

RT_INLINE Bytes saturate(Ints a, Ints b, Ints c, Ints d) {
  return narrow(narrow(a, b), narrow(c, d));
}
RT_INLINE void store(uint8_t* to, Ints x) { store_first(to, saturate(x, x, x, x), kLanes); }
RT_INLINE void store_two(uint8_t* to, Ints a, Ints b) {
  store_first(to, saturate(a, b, a, b), 2 * kLanes);
}
RT_INLINE void store_four(uint8_t* to, Ints a, Ints b, Ints c, Ints d) {
  store(to, saturate(a, b, c, d));
}

template <class T>
RT_INLINE auto load_part(const T* from, size_t count) {
  const Bytes bytes = load_first(from, count * sizeof(T));
  return load(reinterpret_cast<const T*>(&bytes));
}
template <class T, class Vector>
RT_INLINE void store_part(T* to, Vector x, size_t count) {
  if constexpr (sizeof(T) == 1) {
    store_first(to, saturate(x, x, x, x), count);
  } else {
    store_first(to, reinterpret<Bytes>(x), count * sizeof(T));
  }
}

/// Copies fewer than 2 * kPiece bytes, and at least one.
template <size_t kPiece>
RT_INLINE void copy_part(uint8_t* to, const uint8_t* from, size_t count) {
  static_assert(2 * kPiece <= kByteLanes);
  store_first(to, load_first(from, count), count);
}

/// Lane i of the result is lane `kSource(i)` of `a` followed by `b`.
template <auto kSource, class Raw, size_t... kIndex>
RT_INLINE Raw shuffle(Raw a, Raw b, std::index_sequence<kIndex...> /*lanes*/) {
  return __builtin_shufflevector(a, b, kSource(kIndex)...);
}
template <auto kSource, class Raw>
RT_INLINE Raw shuffle(Raw a, Raw b) {
  return shuffle<kSource>(a, b, std::make_index_sequence<sizeof(Raw) / sizeof(a[0])>());
}

template <size_t kSize>
RT_INLINE void store_slice(uint8_t* to, Bytes x, size_t index, size_t count) {
  for (size_t i = 0; i < index; ++i) {
    x.raw = shuffle<[](size_t lane) { return (lane + kSize) % kByteLanes; }>(x.raw, x.raw);
  }
  store_first(to, x, count);
}

template <size_t kHalf = kLanes / 2, class Combine>
RT_INLINE float fold_lanes(Floats x, const Combine& combine) {
  if constexpr (kHalf == 0) {
    return x.raw[0];
  } else {
    const Floats upper = shuffle<[](size_t lane) { return lane ^ kHalf; }>(x.raw, x.raw);
    return fold_lanes<kHalf / 2>(combine(x, upper), combine);
  }
}

/// Each round interleaves the upper half of the rows with the lower half, which rotates the bits of
/// an element's index by one.
RT_INLINE void transpose(Floats* rows) {
  constexpr size_t kHalf = kLanes / 2;
  RT_UNROLL for (size_t done = 1; done < kLanes; done *= 2) {
    Floats mixed[kLanes];
    RT_UNROLL for (size_t i = 0; i < kHalf; ++i) {
      const Batch<float> a = rows[i].raw, b = rows[i + kHalf].raw;
      mixed[2 * i] = shuffle<[](size_t lane) { return lane % 2 * kLanes + lane / 2; }>(a, b);
      mixed[2 * i + 1] =
          shuffle<[](size_t lane) { return lane % 2 * kLanes + lane / 2 + kHalf; }>(a, b);
    }
    RT_UNROLL for (size_t i = 0; i < kLanes; ++i) rows[i] = mixed[i];
  }
}

}  // namespace rt::kernels::RT_ISA
