// Elementary functions from the operations of simd.h alone, so that every CPU gives the same bits.
// They are accurate to a few units in the last place, denormal results included, and treat
// infinities and NaN as C does. The polynomials are minimax fits for the least relative error.
#pragma once

#include "kernels/generic/simd.h"

namespace rt::kernels::RT_ISA {

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
RT_INLINE Floats polynomial(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return fma(polynomial(x, rest...), x, c0);
  }
}

/// Adding this to a number below 2^22 rounds it to an integer, and leaves that in the low bits.
inline constexpr float kRounder = 0x1.8p23F;
inline constexpr float kLog2E = 1.44269504F;
/// ln 2 in two parts. The first is so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20F;

/// e^r for |r| <= ln(2) / 2.
RT_INLINE Floats exp_near_zero(Floats r) {
  return polynomial(r, 1.0F, 0.999999702F, 0.499991477F, 0.166676491F, 0.0418981574F,
                    0.00828962028F);
}

/// e^(a b) * 2^kShift, without rounding the product a b. The result must be a normal number, or
/// round to 2^-127, which gives 0. A shift keeps results precise that would be denormal.
template <int kShift>
RT_INLINE Floats shifted_exp(Floats a, Floats b) {
  constexpr float kBiased = kRounder + 127 + kShift;
  const Floats biased = fma(a * b, kLog2E, kBiased);
  const Floats n = biased - kBiased;
  const Floats r = fma(n, -kLn2Low, fma(a, b, n * -kLn2High));
  return exp_near_zero(r) * from_bits(bits_of(biased) << 23);
}

/// e^x for x <= 0, where a result below 2^-126.5 becomes 0. The cheapest form, for softmax: ln 2 in
/// one part costs a twentieth of what rounding x has.
RT_INLINE Floats exp_of_negative(Floats x) {
  constexpr float kBiased = kRounder + 127;
  x = max(-88.0F, x);
  const Floats biased = fma(x, kLog2E, kBiased);
  const Floats n = biased - kBiased;
  return exp_near_zero(fma(n, -(kLn2High + kLn2Low), x)) * from_bits(bits_of(biased) << 23);
}

RT_INLINE Floats exp(Floats x) {
  x = clamp(x, -105.0F, 89.0F);
  const Floats rounded = fma(x, kLog2E, kRounder);
  const Floats n = rounded - kRounder;
  const Floats near = exp_near_zero(fma(n, -kLn2Low, fma(n, -kLn2High, x)));
  // 2^n may be no float, but both of its halves are.
  const Ints exponent = bits_of(rounded) - bits_of(kRounder);
  const Ints half = exponent >> 1;
  return near * from_bits((half + 127) << 23) * from_bits((exponent - half + 127) << 23);
}

/// mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct Split {
  Floats mantissa, exponent;
};

/// For a positive, finite x. Any other gives finite parts that mean nothing.
RT_INLINE Split split(Floats x) {
  const Mask denormal = x < 0x1p-126F;
  const Ints bits = bits_of(select(denormal, x * 0x1p24F, x));
  const Ints exponent = (bits - bits_of(0.707106781F)) >> 23;
  return {from_bits(bits - (exponent << 23)), to_float(exponent) - keep(denormal, 24.0F)};
}

RT_INLINE Floats log(Floats x) {
  // ln(1 + f) = 2 atanh(s) with s = f / (2 + f). As 2 s = f - s f, the leading term is exact.
  const Split parts = split(x);
  const Floats f = parts.mantissa - 1.0F;
  const Floats s = f / (f + 2.0F);
  const Floats z = s * s;
  const Floats series = fma(z, polynomial(z, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9), -f);
  const Floats low = fma(s, series, parts.exponent * kLn2Low) + f;
  const Floats special = select(x == 0.0F, -kInfinity, select(x < 0.0F, kNaN, x));
  return select((x > 0.0F) & (x < kInfinity), fma(parts.exponent, kLn2High, low), special);
}

RT_INLINE Floats tanh(Floats x) {
  const Floats a = abs(x);
  const Floats z = a * a;
  const Floats series =
      polynomial(z, -0.333332807F, 0.133314088F, -0.0537369177F, 0.0206298362F, -0.00569446804F);
  const Floats e = exp_of_negative(min(10.0F, a) * -2.0F);
  return copy_sign(select(a < 0.625F, fma(series * z, a, a), (1.0F - e) / (1.0F + e)), x);
}

/// factor / (1 + e^-x). Where x is below -120 the result is zero, even if the factor is infinite.
RT_INLINE Floats times_sigmoid(Floats factor, Floats x) {
  const Floats e = shifted_exp<64>(min(120.0F, abs(x)), -1.0F);
  const Mask negative = x < 0.0F;
  const Floats numerator = select(negative, max(-120.0F, factor) * e, factor);
  return numerator / fma(e, 0x1p-64F, 1.0F) * select(negative, 0x1p-64F, 1.0F);
}
RT_INLINE Floats sigmoid(Floats x) { return times_sigmoid(1.0F, x); }
RT_INLINE Floats silu(Floats x) { return times_sigmoid(x, x); }

/// x (1 + tanh(u)) / 2 = x sigmoid(2 u). Rounding u costs about |u| more units for a negative x.
RT_INLINE Floats gelu_tanh(Floats x) {
  return times_sigmoid(x, x * fma(x * x, 0.0713548163F, 1.59576912F));
}

/// As polynomial, with a further term whose coefficient is 1, which saves a multiplication.
template <class... Rest>
RT_INLINE Floats monic(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return x + c0;
  } else {
    return fma(monic(x, rest...), x, c0);
  }
}

/// The chance that a standard normal variable exceeds some bound is -density * ratio.
struct NormalTail {
  Floats density, ratio;
};

/// For 0 <= a <= 14.6, and never NaN. The density is e^(-a^2 / 2) times 2^32 and another constant,
/// which the ratio undoes. GELU's time is that of its multiplications, so this is shifted_exp with
/// fewer of them.
RT_INLINE NormalTail normal_tail(Floats a) {
  constexpr float kShift = 0x1p32F;
  constexpr float kShifted = kRounder + 32;
  const Floats shifted = fma(a * a, -0.5F * kLog2E, kShifted);
  const Floats n = shifted - kShifted;
  const Floats r = fma(n, 2 * kLn2Low, fma(a, a, n * (2 * kLn2High)));
  const Floats near = monic(r, -3860.2588F, 1930.1288F, -482.5241F, 80.426796F, -10.108608F);
  const Floats p = monic(a, 122.159225F, 106.96162F, 44.6709F, 9.892915F);
  const Floats q = polynomial(a, 943132.44F * kShift, 1578310.1F * kShift, 1132621.8F * kShift,
                              441779.7F * kShift, 95732.3F * kShift, 9676.12F * kShift);
  return {from_bits(bits_of(near) + (bits_of(shifted) << 23)), p / q};
}

/// Keeps its relative accuracy for a negative x, where 1 + erf would cancel.
RT_INLINE Floats gelu(Floats x) {
  // As integers, which any CPU compares on more of its units, and where a NaN is large.
  const Floats a = from_bits(min(bits_of(abs(x)), bits_of(14.6F)));
  const NormalTail tail = normal_tail(a);
  return fma(a * tail.density, tail.ratio, max(0.0F, x));
}

RT_INLINE Floats erf(Floats x) {
  const Floats a = abs(x);
  const Floats series = polynomial(a * a, 0.128379166F, -0.37612626F, 0.112835787F, -0.0268533472F,
                                   0.0051871622F, -0.00079978531F, 7.80690316e-05F);
  const NormalTail tail = normal_tail(min(a, 4.0F) * 1.41421356F);
  return copy_sign(select(a >= 1.0F, fma(tail.density * 2.0F, tail.ratio, 1.0F), fma(series, a, a)),
                   x);
}

/// Writes a finite angle of at least 2^15 as quarters * pi / 2 + rest, modulo a whole turn. Only 96
/// bits of 2 / pi matter: the earlier ones add whole turns, and the later ones too little.
inline void reduce_large_angle(float angle, int32_t& quarters, float& rest) {
  static constexpr uint32_t kTwoOverPi[] = {0,          0xA2F9836E, 0x4E441529, 0xFC2757D1,
                                            0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB};
  const auto bits = __builtin_bit_cast(uint32_t, angle);
  const uint64_t mantissa = (bits & 0x7FFFFF) | 0x800000;
  const uint32_t first = (bits >> 23) - 120;
  const auto word = [&](uint32_t index) {
    const uint32_t* pair = kTwoOverPi + first / 32 + index;
    return (uint64_t{pair[0]} << 32 | pair[1]) << first % 32 >> 32;
  };
  // In quarter turns, with 62 bits after the point.
  const uint64_t turns =
      (mantissa * word(0) << 32) + mantissa * word(1) + (mantissa * word(2) >> 32);
  quarters = static_cast<int32_t>((turns + (uint64_t{1} << 61)) >> 62);
  rest = static_cast<float>(static_cast<double>(static_cast<int64_t>(turns << 2)) *
                            (1.5707963267948966 * 0x1p-64));
}

/// sin(a + shift * pi / 2) for a >= 0.
inline Floats shifted_sin(Floats a, int32_t shift) {
  const Floats rounded = fma(a, 0.636619772F, kRounder);
  const Floats n = rounded - kRounder;
  Ints quarters = bits_of(rounded);
  Floats r = fma(n, 0x1.ee59dap-50F, fma(n, 0x1.777a5cp-25F, fma(n, -0x1.921fb6p0F, a)));
  if (any(a >= 0x1p15F)) {
    float angles[kLanes];
    float rests[kLanes];
    int32_t counts[kLanes];
    store(angles, a);
    store(rests, r);
    store(counts, quarters);
    for (size_t i = 0; i < kLanes; ++i) {
      if (angles[i] >= 0x1p15F && angles[i] < kInfinity) {
        reduce_large_angle(angles[i], counts[i], rests[i]);
      }
    }
    r = load(rests);
    quarters = load(counts);
  }
  quarters = quarters + shift;
  const Floats z = r * r;
  const Floats sine = fma(polynomial(z, -0.166666538F, 0.00833209511F, -0.0001950554F) * z, r, r);
  const Floats cosine = polynomial(z, 1.0F, -0.5F, 0.0416666418F, -0.00138871302F, 2.44120802e-05F);
  const Floats value = select(to_float(quarters & 1) == 0.0F, sine, cosine);
  return from_bits(bits_of(value) ^ ((quarters & 2) << 30));
}
RT_INLINE Floats sin(Floats x) {
  return from_bits(bits_of(shifted_sin(abs(x), 0)) ^ (bits_of(x) & INT32_MIN));
}
RT_INLINE Floats cos(Floats x) { return shifted_sin(abs(x), 1); }

/// a^y for a positive, finite a and a finite y. The product y log2(a) needs more bits than a float
/// has, so this is a loop over doubles, with no branch to keep the compiler from vectorizing it.
/// A power that a float can hold comes out exact.
inline Floats pow_of_positive(Floats a, Floats y) {
  const Split parts = split(a);
  // An estimate within a factor of 1.3 of |log2(a)| bounds the product, far outside float's range.
  const Floats limit = 400.0F / abs(fma(parts.mantissa - 1.0F, kLog2E, parts.exponent));
  float mantissas[kLanes];
  float exponents[kLanes];
  float values[kLanes];
  store(mantissas, parts.mantissa);
  store(exponents, parts.exponent);
  store(values, clamp(y, -limit, limit));
  for (size_t i = 0; i < kLanes; ++i) {
    const double m = mantissas[i];
    const double s = (m - 1) / (m + 1);
    const double z = s * s;
    const double tail = 1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * (1.0 / 13)));
    const double atanh = s * (1 + z * (1.0 / 3 + z * (1.0 / 5 + z * tail)));
    const double power = values[i] * (exponents[i] + atanh * 2.8853900817779268);
    const double biased = power + (0x1.8p52 + 1023);
    const double r = (power - (biased - (0x1.8p52 + 1023))) * 0.6931471805599453;
    const double rest = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)));
    const double near = 1 + r * (1 + r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * rest))));
    const auto scale = __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, biased) << 52);
    values[i] = static_cast<float>(near * scale);
  }
  return load(values);
}

RT_INLINE Floats pow(Floats x, Floats y) {
  const Floats a = abs(x);
  const Mask ordinary = (a > 0.0F) & (a < kInfinity) & (abs(y) < kInfinity);
  const Floats growth = (a - 1.0F) * y;
  const Floats extreme = select(growth > 0.0F, kInfinity, select(growth < 0.0F, 0.0F, kNaN));
  Floats result = select(ordinary, pow_of_positive(a, y), extreme);
  const Mask odd = (round(y) == y) & (round(y * 0.5F) != y * 0.5F);
  result = select(odd, copy_sign(result, x), result);
  result = select(ordinary & (x < 0.0F) & (round(y) != y), kNaN, result);
  return select((y == 0.0F) | (x == 1.0F) | ((a == 1.0F) & (abs(y) == kInfinity)), 1.0F, result);
}

RT_INLINE Floats hard_swish(Floats x) {
  return max(-3.0F, x) * (clamp(x + 3.0F, 0.0F, 6.0F) * (1.0F / 6));
}

}  // namespace rt::kernels::RT_ISA
