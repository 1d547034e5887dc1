// The vectors that every generic kernel is written in: Floats, Ints and Mask with kLanes lanes, and
// Bytes with kByteLanes. simd_scalar.h has them with one lane and defines what each operation
// means; simd_vector.h and simd_extensions.h give the same bits in each lane, but for the sign and
// payload of a NaN. This file adds what can be written once on top of any of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/inline.h"

#if !defined(RT_SCALAR_SET) && !defined(RT_SIMD_EXTENSIONS)
#include "kernels/generic/simd_vector.h"
#elif defined(RT_SCALAR_SET)
#include "kernels/generic/simd_scalar.h"
#endif

namespace rt::kernels::RT_ISA {

#if defined(__OPTIMIZE_SIZE__)
inline constexpr bool kSmallBuild = true;
#else
inline constexpr bool kSmallBuild = false;
#endif

/// How many vectors of Ints make one of Bytes.
inline constexpr size_t kPacked = kByteLanes / kLanes;
inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNaN = __builtin_nanf("");
/// Adding this to a number below 2^22 rounds it to an integer, and leaves that in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

template <class Vector, size_t kCount>
struct Bundle;

RT_INLINE Mask operator>(Floats a, Floats b) { return b < a; }
RT_INLINE Mask operator>=(Floats a, Floats b) { return b <= a; }

// NOLINTBEGIN(misc-redundant-expression)
RT_INLINE Mask is_nan(Floats x) { return x != x; }
RT_INLINE Floats zero_if_nan(Floats x) { return keep(x == x, x); }
// NOLINTEND(misc-redundant-expression)

RT_INLINE Floats operator-(Floats x) { return from_bits(bits_of(x) ^ INT32_MIN); }
/// The magnitude of `x` with the sign of `sign`.
RT_INLINE Floats copy_sign(Floats x, Floats sign) {
  return from_bits(bits_of(abs(x)) | (bits_of(sign) & INT32_MIN));
}
RT_INLINE Floats floor(Floats x) {
  const Floats nearest = round(x);
  return select(nearest > x, nearest - 1.0F, nearest);
}
RT_INLINE Floats ceil(Floats x) { return -floor(-x); }

/// A NaN stays a NaN, and `high` wins if the bounds cross.
RT_INLINE auto clamp(const auto& x, Floats low, Floats high) { return min(high, max(low, x)); }
/// The same for bounds that are not NaN, but a zero that meets a bound of zero may change its sign.
RT_INLINE auto loose_clamp(const auto& x, Floats low, Floats high) {
  return loose_min(high, loose_max(low, x));
}

/// As min and max, but NaN if either operand is.
RT_INLINE Floats min_or_nan(Floats a, Floats b) { return select(is_nan(a), a, min(a, b)); }
RT_INLINE Floats max_or_nan(Floats a, Floats b) { return select(is_nan(a), a, max(a, b)); }

/// rne(scaled) + zero_point for any float, where NaN counts as 0. It is exact wherever a uint8 can
/// hold it; a store to uint8 does the final clamp.
RT_INLINE Ints quantize(Floats scaled, Ints zero_point) {
#if defined(__ARM_NEON) && !defined(RT_SCALAR_SET)
  // NEON's conversions saturate, and make 0 of a NaN. ARMv7's cannot round.
#if defined(__aarch64__)
  const int32x4_t whole = vcvtnq_s32_f32(scaled.raw);
#else
  const int32x4_t whole = vcvtq_s32_f32((scaled + kRounder - kRounder).raw);
#endif
  return Batch<int32_t>(vqaddq_s32(whole, zero_point.raw));
#else
  return round_to_int(min(max(zero_if_nan(scaled), -256.0F), 256.0F)) + zero_point;
#endif
}

/// Remembers whether all the lanes that it has been shown were finite.
class FiniteCheck {
 public:
  /// x - x is +0 for a number, and NaN for anything else.
  RT_INLINE void add(Floats x) {
    bits_ = bits_ | bits_of(x - x);
  }  // NOLINT(misc-redundant-expression)
  /// Defined in bundle.h.
  template <size_t kCount>
  RT_INLINE void add(const Bundle<Floats, kCount>& x);
  RT_INLINE bool passed() const { return !any(is_nan(from_bits(bits_))); }

 private:
  Ints bits_ = 0;
};

/// Whether each lane's index is below `count`, which is at most kLanes.
RT_INLINE Mask first_lanes(size_t count) {
  static constexpr float kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kIndices) < static_cast<float>(static_cast<int>(count));
}

/// Reads `count` elements, from 1 to kLanes, and nothing past them. The other lanes are zero.
template <class T>
RT_INLINE auto load(const T* from, size_t count) {
  if (kLanes == 1 || count == kLanes) return load(from);
  return load_part(from, count);
}

/// An absent array reads as the value that changes nothing.
template <class T>
RT_INLINE auto load_or(const T* array, size_t first, size_t lanes, T neutral) {
  using Vector = decltype(load(array));
  return array != nullptr ? load(array + first, lanes) : Vector(neutral);
}

/// Writes the first `count` lanes, from 1 to kLanes, and nothing past them.
template <class T, class Vector>
RT_INLINE void store(T* to, Vector x, size_t count) {
  if (kLanes == 1 || count == kLanes) {
    store(to, x);
  } else {
    store_part(to, x, count);
  }
}

/// Calls `body(index, lanes)` for the vectors that cover `count` elements. In the loop over whole
/// vectors `lanes` is a constant, so the loads and stores above cost no test.
template <class Body>
RT_INLINE void for_each_vector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, kLanes);
  if (kLanes > 1 && i < count) body(i, count - i);
}

}  // namespace rt::kernels::RT_ISA
