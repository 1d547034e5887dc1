// The vectors of simd.h with one lane: the definition of every operation. Include simd.h instead.
#pragma once

#include <cstddef>
#include <cstdint>

#if (defined(__arm__) && !defined(__ARM_FEATURE_FMA)) || defined(RT_SOFT_FMA)
#include "kernels/generic/soft_fma.h"
#define RT_FMAF soft_fma
#else
#define RT_FMAF __builtin_fmaf
#endif

namespace rt::kernels::RT_ISA {

inline constexpr size_t kLanes = 1;
inline constexpr size_t kByteLanes = 1;
/// Whether a part of a vector is loaded and stored as fast as a whole one.
inline constexpr bool kHasMasks = false;

/// A number converts to a vector that has it in every lane.
struct Floats {
  Floats() = default;
  RT_INLINE Floats(float value) : raw(value) {}
  float raw;
};
struct Ints {
  Ints() = default;
  RT_INLINE Ints(int32_t value) : raw(value) {}
  int32_t raw;
};
struct Mask {
  bool raw;
};
struct Bytes {
  uint8_t raw;
};
using Shorts = int16_t;

RT_INLINE Floats operator+(Floats a, Floats b) { return a.raw + b.raw; }
RT_INLINE Floats operator-(Floats a, Floats b) { return a.raw - b.raw; }
RT_INLINE Floats operator*(Floats a, Floats b) { return a.raw * b.raw; }
RT_INLINE Floats operator/(Floats a, Floats b) { return a.raw / b.raw; }
/// a * b + c, rounded once.
RT_INLINE Floats fma(Floats a, Floats b, Floats c) { return RT_FMAF(a.raw, b.raw, c.raw); }
RT_INLINE Floats sqrt(Floats x) { return __builtin_sqrtf(x.raw); }
/// These give `b` if either operand is NaN, and if both are zeros.
RT_INLINE Floats min(Floats a, Floats b) { return a.raw < b.raw ? a.raw : b.raw; }
RT_INLINE Floats max(Floats a, Floats b) { return a.raw > b.raw ? a.raw : b.raw; }
/// As min and max, but they may give `a` if it is NaN, or if it is the lesser or the greater of two
/// zeros, where -0 is below +0. With that freedom NEON needs one instruction, and not two.
RT_INLINE Floats loose_min(Floats a, Floats b) { return min(a, b); }
RT_INLINE Floats loose_max(Floats a, Floats b) { return max(a, b); }
/// To the nearest integer, ties to even.
RT_INLINE Floats round(Floats x) { return __builtin_rintf(x.raw); }

RT_INLINE Mask operator==(Floats a, Floats b) { return {a.raw == b.raw}; }
RT_INLINE Mask operator!=(Floats a, Floats b) { return {a.raw != b.raw}; }
RT_INLINE Mask operator<(Floats a, Floats b) { return {a.raw < b.raw}; }
RT_INLINE Mask operator<=(Floats a, Floats b) { return {a.raw <= b.raw}; }
RT_INLINE Mask operator&(Mask a, Mask b) { return {a.raw && b.raw}; }
RT_INLINE Mask operator|(Mask a, Mask b) { return {a.raw || b.raw}; }
RT_INLINE bool any(Mask mask) { return mask.raw; }
RT_INLINE Floats select(Mask mask, Floats yes, Floats no) { return mask.raw ? yes.raw : no.raw; }
/// select(mask, x, 0), but cheaper.
RT_INLINE Floats keep(Mask mask, Floats x) { return mask.raw ? x.raw : 0.0F; }

// Integer arithmetic wraps around.
RT_INLINE Ints operator+(Ints a, Ints b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a.raw) + static_cast<uint32_t>(b.raw));
}
RT_INLINE Ints operator-(Ints a, Ints b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a.raw) - static_cast<uint32_t>(b.raw));
}
RT_INLINE Ints operator*(Ints a, Ints b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a.raw) * static_cast<uint32_t>(b.raw));
}
RT_INLINE Ints operator&(Ints a, Ints b) { return a.raw & b.raw; }
RT_INLINE Ints operator|(Ints a, Ints b) { return a.raw | b.raw; }
RT_INLINE Ints operator^(Ints a, Ints b) { return a.raw ^ b.raw; }
RT_INLINE Ints operator<<(Ints x, int bits) { return x.raw << bits; }
/// Keeps the sign.
RT_INLINE Ints operator>>(Ints x, int bits) { return x.raw >> bits; }
RT_INLINE Ints min(Ints a, Ints b) { return a.raw < b.raw ? a.raw : b.raw; }
RT_INLINE Ints max(Ints a, Ints b) { return a.raw > b.raw ? a.raw : b.raw; }
RT_INLINE Ints max_unsigned(Ints a, Ints b) {
  return static_cast<uint32_t>(a.raw) > static_cast<uint32_t>(b.raw) ? a.raw : b.raw;
}

RT_INLINE Floats to_float(Ints x) { return static_cast<float>(x.raw); }
/// Ties go to even. The result must fit: clamp first, and leave no NaN.
RT_INLINE Ints round_to_int(Floats x) {
#if defined(__arm__) && defined(__ARM_FP)
  // Before ARMv8, round() is a library call.
  __asm__("vcvtr.s32.f32 %0, %0" : "+t"(x.raw));
  return __builtin_bit_cast(int32_t, x.raw);
#else
  return static_cast<int32_t>(round(x).raw);
#endif
}
RT_INLINE Ints bits_of(Floats x) { return __builtin_bit_cast(int32_t, x.raw); }
RT_INLINE Floats from_bits(Ints x) { return __builtin_bit_cast(float, x.raw); }
RT_INLINE Floats abs(Floats x) { return from_bits(bits_of(x) & INT32_MAX); }

// Loads and stores need only the alignment of one element.
RT_INLINE Floats load(const float* from) { return *from; }
RT_INLINE Ints load(const int32_t* from) { return *from; }
RT_INLINE Ints load(const uint8_t* from) { return *from; }
RT_INLINE Ints load(const int8_t* from) { return *from; }
RT_INLINE void store(float* to, Floats x) { *to = x.raw; }
RT_INLINE void store(int32_t* to, Ints x) { *to = x.raw; }
/// Clamps to 0 .. 255. Several vectors at once cost less than each by itself.
RT_INLINE void store(uint8_t* to, Ints x) { *to = static_cast<uint8_t>(min(max(x, 0), 255).raw); }
RT_INLINE void store_two(uint8_t* to, Ints a, Ints b) {
  store(to, a);
  store(to + kLanes, b);
}
RT_INLINE void store_four(uint8_t* to, Ints a, Ints b, Ints c, Ints d) {
  store_two(to, a, b);
  store_two(to + 2 * kLanes, c, d);
}

/// For fewer than kLanes elements, which with one lane never happens.
template <class T>
RT_INLINE auto load_part(const T* from, size_t /*count*/) {
  return load(from);
}
template <class T, class Vector>
RT_INLINE void store_part(T* to, Vector x, size_t /*count*/) {
  store(to, x);
}

/// Combines the lower half of the lanes with the upper half until one is left.
template <class Combine>
RT_INLINE float fold_lanes(Floats x, const Combine& /*combine*/) {
  return x.raw;
}

RT_INLINE Bytes load_bytes(const uint8_t* from) { return {*from}; }
RT_INLINE void store(uint8_t* to, Bytes x) { *to = x.raw; }
RT_INLINE Bytes min(Bytes a, Bytes b) { return {a.raw < b.raw ? a.raw : b.raw}; }
RT_INLINE Bytes max(Bytes a, Bytes b) { return {a.raw > b.raw ? a.raw : b.raw}; }

/// Adds `zero` to kPacked vectors, which must not overflow, and saturates them to one of uint8. A
/// set may shuffle the lanes, which in_order() undoes.
RT_INLINE Bytes pack(const Ints* x, Shorts zero) {
  return {static_cast<uint8_t>(min(max(*x + zero, 0), 255).raw)};
}
RT_INLINE Bytes in_order(Bytes x) { return x; }
/// Cuts in_order(x) into slices of `kSize` lanes, and stores the first `count` lanes of one.
template <size_t kSize>
RT_INLINE void store_slice(uint8_t* to, Bytes x, size_t /*index*/, size_t /*count*/) {
  *to = x.raw;
}

/// Replaces each byte by its entry in a table of 256.
RT_INLINE Bytes look_up(const uint8_t* table, Bytes x) { return {table[x.raw]}; }

/// Transposes the square that kLanes vectors make.
RT_INLINE void transpose(Floats* /*rows*/) {}

}  // namespace rt::kernels::RT_ISA
