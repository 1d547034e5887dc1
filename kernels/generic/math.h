// Elementary functions from the operations of simd.h alone, so that every CPU gives the same bits.
// They are accurate to a few units in the last place, denormal results included, and treat
// infinities and NaN as C does. The polynomials are minimax fits for the least relative error.
//
// A type V is Floats, or a bundle of them.
#pragma once

#include "kernels/generic/bundle.h"

namespace rt::kernels::RT_ISA {

/// c[0] + c[1] x + c[2] x^2 + ...
template <size_t kFirst = 0, class V, size_t kCount>
RT_INLINE auto polynomial(V x, const Addend (&c)[kCount]) {
  if constexpr (kFirst + 1 == kCount) {
    return Floats(c[kFirst]);
  } else {
    return fma(polynomial<kFirst + 1>(x, c), x, c[kFirst]);
  }
}

inline constexpr float kLog2E = 1.44269504F;
/// ln 2 in two parts. The first is so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20F;

/// e^r for |r| <= ln(2) / 2.
template <class V>
RT_INLINE V exp_near_zero(V r) {
  static constexpr Addend kTerms[] = {1.0F,         0.999999702F,  0.499991477F,
                                      0.166676491F, 0.0418981574F, 0.00828962028F};
  return polynomial(r, kTerms);
}

/// e^(a b) * 2^kShift, without rounding the product a b. The result must be a normal number, or
/// round to 2^-127, which gives 0. A shift keeps results precise that would be denormal.
template <int kShift, class V>
RT_INLINE V shifted_exp(V a, Floats b) {
  constexpr float kBiased = kRounder + 127 + kShift;
  const V biased = fma(a * b, kLog2E, kBiased);
  const V n = biased - kBiased;
  const V r = fma(n, -kLn2Low, fma(a, b, n * -kLn2High));
  return exp_near_zero(r) * from_bits(bits_of(biased) << 23);
}

/// e^x for x <= 0, where a result below 2^-126.5 becomes 0. The cheapest form, for softmax: ln 2 in
/// one part costs a twentieth of what rounding x has.
template <class V>
RT_INLINE V exp_of_negative(V x) {
  constexpr float kBiased = kRounder + 127;
  x = loose_max(-88.0F, x);
  const V biased = fma(x, kLog2E, kBiased);
  const V n = biased - kBiased;
  return exp_near_zero(fma(n, -(kLn2High + kLn2Low), x)) * from_bits(bits_of(biased) << 23);
}

template <class V>
RT_INLINE V exp(V x) {
  x = loose_clamp(x, -105.0F, 89.0F);
  const V rounded = fma(x, kLog2E, kRounder);
  const V n = rounded - kRounder;
  const V near = exp_near_zero(fma(n, -kLn2Low, fma(n, -kLn2High, x)));
  // 2^n may be no float, but both of its halves are.
  const auto exponent = bits_of(rounded) - bits_of(kRounder);
  const auto half = exponent >> 1;
  return near * from_bits((half + 127) << 23) * from_bits((exponent - half + 127) << 23);
}

/// mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
template <class V>
struct Split {
  V mantissa, exponent;
};

/// For a positive, finite x. Any other gives finite parts that mean nothing.
template <class V>
RT_INLINE Split<V> split(V x) {
  const auto denormal = x < 0x1p-126F;
  const auto bits = bits_of(select(denormal, x * 0x1p24F, x));
  const auto exponent = (bits - bits_of(0.707106781F)) >> 23;
  return {from_bits(bits - (exponent << 23)), to_float(exponent) - keep(denormal, 24.0F)};
}

template <class V>
RT_INLINE V log(V x) {
  // ln(1 + f) = 2 atanh(s) with s = f / (2 + f). As 2 s = f - s f, the leading term is exact.
  const Split<V> parts = split(x);
  const V f = parts.mantissa - 1.0F;
  const V s = f / (f + 2.0F);
  const V z = s * s;
  static constexpr Addend kTerms[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9};
  const V series = fma(z, polynomial(z, kTerms), -f);
  const V low = fma(s, series, parts.exponent * kLn2Low) + f;
  const V special = select(x == 0.0F, -kInfinity, select(x < 0.0F, kNaN, x));
  return select((x > 0.0F) & (x < kInfinity), fma(parts.exponent, kLn2High, low), special);
}

template <class V>
RT_INLINE V tanh(V x) {
  static constexpr Addend kTerms[] = {-0.333332807F, 0.133314088F, -0.0537369177F, 0.0206298362F,
                                      -0.00569446804F};
  const V a = abs(x);
  const V e = exp_of_negative(loose_min(10.0F, a) * -2.0F);
  const V far = (1.0F - e) / (1.0F + e);
  const V z = a * a;
  const V near = fma(polynomial(z, kTerms) * z, a, a);
  return copy_sign(select(a < 0.625F, near, far), x);
}

/// factor / (1 + e^-x). Where x is below -120 the result is zero, even if the factor is infinite.
template <class V>
RT_INLINE V times_sigmoid(auto factor, V x) {
  const V e = shifted_exp<64>(loose_min(120.0F, abs(x)), -1.0F);
  const auto negative = x < 0.0F;
  const V numerator = select(negative, loose_max(-120.0F, factor) * e, factor);
  return numerator / fma(e, 0x1p-64F, 1.0F) * select(negative, 0x1p-64F, 1.0F);
}
template <class V>
RT_INLINE V sigmoid(V x) {
  return times_sigmoid(Floats(1.0F), x);
}
template <class V>
RT_INLINE V silu(V x) {
  return times_sigmoid(x, x);
}

/// x P(x) for a symmetric distribution P, as max(x, 0) + n P(n) with n = -|x|. The eighth root of
/// that tail is close to a short polynomial, down to an `end` where the tail no longer matters. So
/// this needs neither an exponential nor a division.
template <class V, size_t kCount>
RT_INLINE V times_distribution(V x, const Addend (&root)[kCount], float end) {
  // Of negative floats, the one nearer to zero has the lesser bits.
  const V n = from_bits(min(bits_of(x) | INT32_MIN, bits_of(end)));
  const V eighth = polynomial(n, root);
  const V fourth = eighth * eighth;
  const V half = fourth * fourth;
  return fma(n * half, half, loose_max(-0.0F, x));
}
/// Within 0.0007 of silu().
template <class V>
RT_INLINE V fast_silu(V x) {
  static constexpr Addend kRoot[] = {0.917004043F, 0.057580132F, -0.013599755F, -0.002715169F,
                                     -0.000149613F};
  return times_distribution(x, kRoot, -11.0F);
}
/// Within 0.0003 of gelu().
template <class V>
RT_INLINE V fast_gelu(V x) {
  static constexpr Addend kRoot[] = {0.917004043F, 0.089102995F, -0.038477335F, -0.004838717F};
  return times_distribution(x, kRoot, -6.5F);
}

/// x (1 + tanh(u)) / 2 = x sigmoid(2 u). Rounding u costs about |u| more units for a negative x.
template <class V>
RT_INLINE V gelu_tanh(V x) {
  return times_sigmoid(x, x * fma(x * x, 0.0713548163F, 1.59576912F));
}

/// As polynomial, with a further term whose coefficient is 1, which saves a multiplication.
template <size_t kFirst = 0, class V, size_t kCount>
RT_INLINE V monic(V x, const Addend (&c)[kCount]) {
  if constexpr (kFirst + 1 == kCount) {
    return x + Floats(c[kFirst]);
  } else {
    return fma(monic<kFirst + 1>(x, c), x, c[kFirst]);
  }
}

/// One of the four steps of a = a / b. Each takes one vector, while there is one left.
template <size_t kStep, class V>
RT_INLINE void divide_part(V& a, const V& b) {
  static_assert(kPartsOf<V> <= 4);
  if constexpr (kStep < kPartsOf<V>) {
    a.parts[kStep] = a.parts[kStep] / b.parts[kStep];
  } else if constexpr (kStep == 0) {
    a = a / b;
  }
}

/// The chance that a standard normal variable exceeds some bound is -density * ratio.
template <class V>
struct NormalTail {
  V density, ratio;
};

/// For 0 <= a <= 14.6, and never NaN. The density is e^(-a^2 / 2) times 2^32 and another constant,
/// which the ratio undoes. GELU's time is that of its multiplications, so this is shifted_exp with
/// fewer of them.
template <class V>
RT_INLINE NormalTail<V> normal_tail(V a) {
  constexpr float kShift = 0x1p32F;
  constexpr float kShifted = kRounder + 32;
  static constexpr Addend kAbove[] = {122.159225F, 106.96162F, 44.6709F, 9.892915F};
  static constexpr Addend kBelow[] = {943132.44F * kShift, 1578310.1F * kShift, 1132621.8F * kShift,
                                      441779.7F * kShift,  95732.3F * kShift,   9676.12F * kShift};
  static constexpr Addend kNear[] = {-3860.2588F, 1930.1288F, -482.5241F, 80.426796F, -10.108608F};
  V ratio = monic(a, kAbove);
  const V below = polynomial(a, kBelow);
  // The divider takes one vector at a time, and the exponential runs while it does.
  divide_part<0>(ratio, below);
  const V shifted = fma(a * a, -0.5F * kLog2E, kShifted);
  const V n = shifted - kShifted;
  divide_part<1>(ratio, below);
  const V r = fma(n, 2 * kLn2Low, fma(a, a, n * (2 * kLn2High)));
  divide_part<2>(ratio, below);
  const V near = monic(r, kNear);
  divide_part<3>(ratio, below);
  return {from_bits(bits_of(near) + (bits_of(shifted) << 23)), ratio};
}

/// Keeps its relative accuracy for a negative x, where 1 + erf would cancel.
template <class V>
RT_INLINE V gelu(V x) {
  // As integers, which any CPU compares on more of its units, and where a NaN is large.
  const V a = from_bits(min(bits_of(abs(x)), bits_of(14.6F)));
  const NormalTail<V> tail = normal_tail(a);
  // A bound of -0 leaves either zero its sign. For a negative x, the product is never zero.
  return fma(a * tail.density, tail.ratio, loose_max(-0.0F, x));
}

template <class V>
RT_INLINE V erf(V x) {
  static constexpr Addend kTerms[] = {0.128379166F,   -0.37612626F,  0.112835787F,
                                      -0.0268533472F, 0.0051871622F, -0.00079978531F,
                                      7.80690316e-05F};
  const V a = abs(x);
  const NormalTail<V> tail = normal_tail(min(a, 4.0F) * 1.41421356F);
  const V far = fma(tail.density * 2.0F, tail.ratio, 1.0F);
  const V near = fma(polynomial(a * a, kTerms), a, a);
  return copy_sign(select(a >= 1.0F, far, near), x);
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

/// An angle as quarters * pi / 2 + rest.
struct ReducedAngle {
  Ints quarters;
  Floats rest;
};

/// Mends the lanes whose angle `a` is large. That is rare, so it stays out of the loops.
[[gnu::cold]] inline ReducedAngle reduce_large_angles(Floats a, Ints quarters, Floats rest) {
  float angles[kLanes];
  float rests[kLanes];
  int32_t counts[kLanes];
  store(angles, a);
  store(rests, rest);
  store(counts, quarters);
  for (size_t i = 0; i < kLanes; ++i) {
    if (angles[i] >= 0x1p15F && angles[i] < kInfinity) {
      reduce_large_angle(angles[i], counts[i], rests[i]);
    }
  }
  return {load(counts), load(rests)};
}

/// sin(a + shift * pi / 2) for a >= 0. A small build has one copy for the sine and the cosine.
template <class V>
#if !defined(__OPTIMIZE_SIZE__)
[[gnu::always_inline]]
#endif
inline V
shifted_sin(V a, int32_t shift) {
  const V rounded = fma(a, 0.636619772F, kRounder);
  const V n = rounded - kRounder;
  auto quarters = bits_of(rounded);
  V r = fma(n, 0x1.ee59dap-50F, fma(n, 0x1.777a5cp-25F, fma(n, -0x1.921fb6p0F, a)));
  // The greatest angle, found by its bits, with NaN as infinity. From comparisons of floats, Clang
  // makes a maximum in which a signalling NaN hides its neighbours.
  const Ints greatest =
      fold_parts(bits_of(a), [](Ints x, Ints y) RT_INLINE_LAMBDA { return max(x, y); });
  if (any(from_bits(min(greatest, bits_of(kInfinity))) >= 0x1p15F)) {
    const auto mended = map_parts(reduce_large_angles, a, quarters, r);
    quarters = map_parts([](ReducedAngle x) RT_INLINE_LAMBDA { return x.quarters; }, mended);
    r = map_parts([](ReducedAngle x) RT_INLINE_LAMBDA { return x.rest; }, mended);
  }
  quarters = quarters + shift;
  const V z = r * r;
  static constexpr Addend kSine[] = {-0.166666538F, 0.00833209511F, -0.0001950554F};
  const V sine = fma(polynomial(z, kSine) * z, r, r);
  static constexpr Addend kCosine[] = {1.0F, -0.5F, 0.0416666418F, -0.00138871302F,
                                       2.44120802e-05F};
  const V cosine = polynomial(z, kCosine);
  const V value = select(to_float(quarters & 1) == 0.0F, sine, cosine);
  return from_bits(bits_of(value) ^ ((quarters & 2) << 30));
}
template <class V>
RT_INLINE V sin(V x) {
  return from_bits(bits_of(shifted_sin(abs(x), 0)) ^ (bits_of(x) & INT32_MIN));
}
template <class V>
RT_INLINE V cos(V x) {
  return shifted_sin(abs(x), 1);
}

/// a^y for a positive, finite a and a finite y. The product y log2(a) needs more bits than a float
/// has, so this is a loop over doubles, with no branch to keep the compiler from vectorizing it.
/// A power that a float can hold comes out exact.
inline Floats pow_of_positive(Floats a, Floats y) {
  const Split<Floats> parts = split(a);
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

template <class V>
RT_INLINE V hard_swish(V x) {
  // The sum is never -0.
  return loose_max(-3.0F, x) * (loose_clamp(x + 3.0F, 0.0F, 6.0F) * (1.0F / 6));
}

}  // namespace rt::kernels::RT_ISA
