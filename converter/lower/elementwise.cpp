#include "converter/lower/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace rt::converter::lower {
namespace {

Value is_negative(Value x) { return less(x, scalar_like(x, 0)); }

/// Whether the remainder of a truncating division by b lies on the other side of 0 than b.
Value opposes(Value rest, Value b) {
  return select(is_negative(b), less(scalar_like(rest, 0), rest), is_negative(rest));
}

/// The number, if it can be an attribute of an operator on x.
std::optional<double> fixed_bound(Value x, Value bound, double absent) {
  if (!bound) return absent;
  const bool single = bound.rank() <= x.rank() && bound.shape().elements() == 1;
  return single ? uniform_value(bound) : std::nullopt;
}

/// exp(x) / 2, which is finite for some x whose exp(x) is not.
Value half_exp(Value x) {
  const Value root = exp(x * 0.5);
  return root * 0.5 * root;
}

/// Above this, 1 is lost beside the square of a float.
constexpr double kLarge = 1 << 13;

/// log(x + root), given x + root - 1. For a large x the root is x, and its square may overflow.
Value log_with_root(Value x, Value sum_less_one) {
  return select(less(x, scalar_like(x, kLarge)), log1p(sum_less_one), log(x) + std::numbers::ln2);
}

}  // namespace

Value equal(Value a, Value b) { return binary(BinaryFunction::Equal, a, b); }
Value less(Value a, Value b) { return binary(BinaryFunction::Less, a, b); }
Value less_equal(Value a, Value b) { return binary(BinaryFunction::LessEqual, a, b); }
Value greater(Value a, Value b) { return less(b, a); }
Value greater_equal(Value a, Value b) { return less_equal(b, a); }
Value logical_not(Value x) { return equal(x, scalar_like(x, 0)); }

Value bitwise_not(Value x) {
  if (x.dtype() == DType::Bool) return logical_not(x);
  return binary(BinaryFunction::Xor, x, size_scalar(x.graph(), -1, x.dtype()));
}

Value is_nan(Value x) { return logical_not(equal(x, x)); }
Value is_infinite(Value x) { return equal(abs(x), scalar_like(x, INFINITY)); }
Value is_finite(Value x) { return less(abs(x), scalar_like(x, INFINITY)); }
Value has_sign(Value x) { return is_negative(x + 1 / x); }

Value add_optional(Value a, Value b) { return a && b ? a + b : a ? a : b; }
Value minimum(Value a, Value b) { return binary(BinaryFunction::Min, a, b); }
Value maximum(Value a, Value b) { return binary(BinaryFunction::Max, a, b); }

Value clip(Value x, Value min, Value max) {
  const std::optional<double> low = fixed_bound(x, min, -INFINITY);
  const std::optional<double> high = fixed_bound(x, max, INFINITY);
  // A size stays a formula through a minimum or maximum, but not through a clamp.
  if (x.dtype() == DType::Float32 && low && high && !x.contents()) {
    return clamp(x, static_cast<float>(std::min(*low, *high)), static_cast<float>(*high));
  }
  if (min) x = maximum(x, min);
  return max ? minimum(x, max) : x;
}

Value floor_mod(Value a, Value b) {
  const Value rest = binary(BinaryFunction::Rem, a, b);
  return select(opposes(rest, b), rest + b, rest);
}

Value floor_divide(Value a, Value b) {
  const Value rest = binary(BinaryFunction::Rem, a, b);
  const Value borrow = cast(opposes(rest, b), a.dtype());
  if (!is_float(a.dtype())) return a / b - borrow;
  // Taking off the remainder first keeps a quotient just below a whole number from rounding up.
  const Value near = (a - rest) / b - borrow;
  const Value below = unary(UnaryFunction::Floor, near);
  const Value whole = below + cast(less(scalar_like(a, 0.5), near - below), a.dtype());
  // A zero takes the sign of the true quotient.
  const Value zero = scalar_like(a, 0);
  return select(equal(b, zero), a / b, select(equal(near, zero), a / b * zero, whole));
}

Value with_sign_of(Value size, Value x) {
  return select(has_sign(x), unary(UnaryFunction::Neg, size), size);
}

Value power(Value base, Value exponent) {
  if (is_float(base.dtype()) || !is_float(exponent.dtype())) {
    return binary(BinaryFunction::Pow, base, cast(exponent, base.dtype()));
  }
  // A float cannot hold every integer, so whole exponents take the exact way.
  const Value whole = cast(maximum(exponent, scalar_like(exponent, 0)), base.dtype());
  return select(equal(cast(whole, exponent.dtype()), exponent), power(base, whole),
                cast(power(cast(base, exponent.dtype()), exponent), base.dtype()));
}

Value abs(Value x) { return unary(UnaryFunction::Abs, x); }
Value exp(Value x) { return unary(UnaryFunction::Exp, x); }
Value log(Value x) { return unary(UnaryFunction::Log, x); }
Value sqrt(Value x) { return unary(UnaryFunction::Sqrt, x); }
Value square(Value x) { return x * x; }
Value rsqrt(Value x) { return 1 / sqrt(x); }
Value tan(Value x) { return unary(UnaryFunction::Sin, x) / unary(UnaryFunction::Cos, x); }

Value expm1(Value x) { return unary(UnaryFunction::Tanh, x * 0.5) * (exp(x) + 1); }

Value log1p(Value x) {
  const Value sum = x + 1;
  const Value kept = sum - 1;
  return select(equal(kept, scalar_like(x, 0)), x,
                log(sum) * select(equal(kept, x), scalar_like(x, 1), x / kept));
}

Value log_to_base(Value x, double base) {
  const Value near = log(x) / std::log(base);
  const Value whole = unary(UnaryFunction::Round, near);
  return select(equal(power(scalar_like(x, base), whole), x), whole, near);
}

Value erfc(Value x) {
  // For a >= 0, erfc(a) is exp(-a²)·t·p(t) with t = 2 / (2 + a). These coefficients of p, the
  // highest first, are a least-squares fit with a relative error of 2e-7 up to the underflow.
  constexpr std::array kFit = {0.0387379266, -0.207314521,  0.420311242,  -0.342775017,
                               0.024014812,  0.00923009869, 0.0647886023, 0.183138192,
                               0.245559707,  0.282219201,   0.28208977};
  const Value t = 2 / (abs(x) + 2);
  Value series;
  for (const double coefficient : kFit)
    series = series ? (series + coefficient) * t : t * coefficient;
  const Value tail = exp(unary(UnaryFunction::Neg, x * x)) * series;
  return select(is_negative(x), 2 - tail, tail);
}

Value asin(Value x) { return atan(x / sqrt((1 - x) * (x + 1))); }
Value acos(Value x) { return atan(sqrt((1 - x) / (x + 1))) * 2; }

Value atan(Value x) {
  // The reciprocal brings the tangent to at most 1, and halving the angle to at most 0.42. There
  // eight terms of Taylor's series are as exact as a float.
  const Value size = abs(x);
  const Value reduced = minimum(size, 1 / size);
  const Value tangent = reduced / (sqrt(reduced * reduced + 1) + 1);
  Value series = scalar_like(x, 2.0 / 15);
  for (int order = 13; order > 0; order -= 2) series = 2.0 / order - series * (tangent * tangent);
  const Value angle = series * tangent;
  return with_sign_of(select(less(reduced, size), std::numbers::pi / 2 - angle, angle), x);
}

Value atan2(Value y, Value x) {
  const Value rise = abs(y);
  const Value run = abs(x);
  // Two zeros or two infinities have no quotient.
  const Value slope =
      select(equal(rise, run), cast(less(scalar_like(x, 0), run), DType::Float32), rise / run);
  const Value acute = atan(slope);
  return with_sign_of(select(has_sign(x), std::numbers::pi - acute, acute), y);
}

// A difference of exponentials would cancel near 0.
Value sinh(Value x) { return unary(UnaryFunction::Tanh, x) * cosh(x); }

Value cosh(Value x) {
  const Value half = half_exp(abs(x));
  return half + 0.25 / half;
}

Value asinh(Value x) {
  const Value size = abs(x);
  const Value squared = x * x;
  return with_sign_of(log_with_root(size, size + squared / (sqrt(squared + 1) + 1)), x);
}

Value acosh(Value x) {
  const Value above = x - 1;
  return log_with_root(x, above + sqrt(above) * sqrt(x + 1));
}

Value atanh(Value x) { return (log1p(x) - log1p(unary(UnaryFunction::Neg, x))) * 0.5; }

Value relu(Value x) { return clip(x, scalar_like(x, 0), {}); }

Value leaky_relu(Value x, float slope) {
  return binary(BinaryFunction::Prelu, x, scalar_like(x, slope));
}

Value elu(Value x, float alpha, float width) {
  return select(is_negative(x), expm1(x / width) * alpha, x);
}

Value hard_sigmoid(Value x, float slope, float offset) { return clamp(x * slope + offset, 0, 1); }

Value softplus(Value x) {
  // The last term gives back what rounding the sum has lost, which is all of a small `tail`.
  const Value tail = exp(unary(UnaryFunction::Neg, abs(x)));
  const Value sum = tail + 1;
  return relu(x) + (log(sum) + (tail - (sum - 1)));
}

Value softsign(Value x) { return x / (abs(x) + 1); }
Value mish(Value x) { return x * unary(UnaryFunction::Tanh, softplus(x)); }

Value swish(Value x, float slope) {
  return slope == 1 ? unary(UnaryFunction::Silu, x) : x * unary(UnaryFunction::Sigmoid, x * slope);
}

Value threshold(Value x, double limit, double replacement) {
  return select(less_equal(x, scalar_like(x, limit)), scalar_like(x, replacement), x);
}

Value shrink(Value x, float limit, float shift) {
  const Value real = cast(x, DType::Float32);
  const Value upper =
      select(less_equal(real, scalar_like(real, limit)), scalar_like(real, 0), real - shift);
  return cast(select(less(real, scalar_like(real, -limit)), real + shift, upper), x.dtype());
}

}  // namespace rt::converter::lower
