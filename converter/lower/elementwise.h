// Element-wise functions that the IR has no operator for, as compositions of those that it has.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

// Comparisons and logic

Value equal(Value a, Value b);
Value less(Value a, Value b);
Value less_equal(Value a, Value b);
Value greater(Value a, Value b);
Value greater_equal(Value a, Value b);
Value logical_not(Value x);
/// For Bool it is logical_not().
Value bitwise_not(Value x);
Value is_nan(Value x);
Value is_infinite(Value x);
Value is_finite(Value x);
/// For a float: below 0, or -0.
Value has_sign(Value x);

// Arithmetic

/// Either may be absent, as a bias or a mask often is.
Value add_optional(Value a, Value b);
Value minimum(Value a, Value b);
Value maximum(Value a, Value b);
/// Either bound may be absent. Where they cross, `max` wins.
Value clip(Value x, Value min, Value max);
/// The remainder that has the sign of b, as in Python, except that a zero has the sign of a.
Value floor_mod(Value a, Value b);
/// The quotient that goes with floor_mod(). A float divided by 0 gives what a / b gives.
Value floor_divide(Value a, Value b);
/// `size`, which is not negative, with the sign of x.
Value with_sign_of(Value size, Value x);
/// In the type of the base, whatever the type of the exponent.
Value power(Value base, Value exponent);

Value abs(Value x);
Value exp(Value x);
Value log(Value x);
/// exp(x) - 1 and log(1 + x), without losing a small x.
Value expm1(Value x);
Value log1p(Value x);
/// It is exact at the powers of the base, so that rounding it gives their exponents.
Value log_to_base(Value x, double base);
/// 1 - erf(x), without losing a small result.
Value erfc(Value x);
Value square(Value x);
Value sqrt(Value x);
Value rsqrt(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
/// With zeros and infinities as in C.
Value atan2(Value y, Value x);
Value sinh(Value x);
Value cosh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

// Activations

Value relu(Value x);
Value leaky_relu(Value x, float slope);
/// x above 0, otherwise alpha·(exp(x / width) - 1).
Value elu(Value x, float alpha, float width = 1);
Value hard_sigmoid(Value x, float slope, float offset);
Value softplus(Value x);
Value softsign(Value x);
Value mish(Value x);
/// x·sigmoid(slope·x).
Value swish(Value x, float slope);
/// `replacement` where x is at most `limit`, otherwise x.
Value threshold(Value x, double limit, double replacement);
/// 0 within `limit` of 0, otherwise x moved toward 0 by `shift`.
Value shrink(Value x, float limit, float shift);

}  // namespace rt::converter::lower
