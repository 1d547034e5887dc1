// The fused multiply-add for a core that has no such instruction. newlib's fmaf() rounds twice, to
// a double and then to a float, which now and then gives other bits.
#pragma once

#include <cstdint>

namespace rt::kernels {

/// a * b + c, rounded once, to the nearest.
[[gnu::noinline]] inline float soft_fma(float a, float b, float c) {
  constexpr uint32_t kSign = 1U << 31, kInfinite = 0xFFU << 23, kLeadingOne = 1U << 23;
  /// The magnitude digits · 2^exponent.
  struct Number {
    uint64_t digits;
    int exponent;
  };
  const auto bits = [](float x) { return __builtin_bit_cast(uint32_t, x); };
  const auto is_finite = [&](float x) { return (bits(x) & kInfinite) != kInfinite; };
  const auto is_zero = [&](float x) { return bits(x) << 1 == 0; };
  // Gives 24 digits, the first of which is 1.
  const auto unpack = [&](float x) -> Number {
    const auto exponent = static_cast<int>(bits(x) >> 23 & 0xFF);
    const uint32_t fraction = bits(x) & (kLeadingOne - 1);
    if (exponent != 0) return {fraction | kLeadingOne, exponent - 150};
    const int shift = __builtin_clz(fraction) - 8;
    return {fraction << shift, -149 - shift};
  };
  // The last digit tells whether any that were shifted out was 1, which is all that rounding needs.
  const auto shift_right = [](uint64_t digits, int count) -> uint64_t {
    if (count >= 64) return 1;
    const uint64_t kept = digits >> count;
    return kept | static_cast<uint64_t>(kept << count != digits);
  };

  // In these cases the product is exact, or is all of the result, or has no effect on it.
  if (!is_finite(a) || !is_finite(b) || is_zero(a) || is_zero(b)) return a * b + c;
  if (is_zero(c)) return a * b;
  if (!is_finite(c)) return c;

  // Both terms begin at bit 60 or 61 and end in 14 zeros, so a shift loses digits only where the
  // terms are too far apart to cancel.
  const Number x = unpack(a), y = unpack(b), z = unpack(c);
  Number product{x.digits * y.digits << 14, x.exponent + y.exponent - 14};
  Number addend{z.digits << 38, z.exponent - 38};
  int exponent = product.exponent;
  if (addend.exponent > exponent) {
    exponent = addend.exponent;
    product.digits = shift_right(product.digits, exponent - product.exponent);
  } else {
    addend.digits = shift_right(addend.digits, exponent - addend.exponent);
  }

  uint32_t sign = (bits(a) ^ bits(b)) & kSign;
  uint64_t sum = product.digits + addend.digits;
  if (sign != (bits(c) & kSign)) {
    if (product.digits == addend.digits) return 0;
    const bool addend_wins = addend.digits > product.digits;
    sum = addend_wins ? addend.digits - product.digits : product.digits - addend.digits;
    if (addend_wins) sign ^= kSign;
  }

  // Keeps 24 digits, or fewer for a denormal, and two more to round by.
  int dropped = 64 - __builtin_clzll(sum) - 24;
  if (exponent + dropped < -149) dropped = -149 - exponent;
  const int field = exponent + dropped + 149;
  if (field >= 254) return __builtin_bit_cast(float, sign | kInfinite);
  const auto digits =
      static_cast<uint32_t>(dropped >= 2 ? shift_right(sum, dropped - 2) : sum << (2 - dropped));
  const uint32_t rounded = (digits + 1 + (digits >> 2 & 1)) >> 2;
  // The leading one, and a carry out of it, add to the exponent.
  return __builtin_bit_cast(float, sign | ((static_cast<uint32_t>(field) << 23) + rounded));
}

}  // namespace rt::kernels
