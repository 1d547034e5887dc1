#include "converter/lower/elementwise.h"

#include <cmath>
#include <numbers>

#include "converter/error.h"
#include "converter/frontends/stablehlo/literals.h"
#include "converter/frontends/stablehlo/operators.h"
#include "converter/lower/shapes.h"

namespace rt::converter::stablehlo {
namespace {

using enum BinaryFunction;
using lower::equal;
using lower::less;

Value operand(const Call& call, size_t index) { return call.tensor(index).narrow; }

/// The result, which was computed from narrow operands, with the shape of the whole ones.
Tensor widened(const Call& call, Value result) {
  Sizes shape;
  for (const Tensor& each : call.operands) shape = lower::broadcast_shape(shape, each.shape);
  return {result, shape};
}

template <Value (*function)(Value)>
Tensor of_one(const Call& call) {
  return widened(call, function(operand(call, 0)));
}

template <Value (*function)(Value, Value)>
Tensor of_two(const Call& call) {
  return widened(call, function(operand(call, 0), operand(call, 1)));
}

template <UnaryFunction function>
Tensor plain(const Call& call) {
  return widened(call, unary(function, operand(call, 0)));
}

template <BinaryFunction function, BinaryFunction on_bool = function>
Tensor plain(const Call& call) {
  const Value a = operand(call, 0);
  return widened(call, binary(a.dtype() == DType::Bool ? on_bool : function, a, operand(call, 1)));
}

Value zero(Value x) { return scalar_like(x, 0); }

bool is_bound(Value x) {
  return x.shape().elements() == 1 && !std::isnan(uniform_value(x).value_or(NAN));
}

// Against a number these are clamps, which products and other operators can take in.
Value maximum(Value a, Value b) {
  if (is_bound(a)) std::swap(a, b);
  return is_bound(b) ? lower::clip(a, b, {}) : lower::maximum(a, b);
}

Value minimum(Value a, Value b) {
  if (is_bound(a)) std::swap(a, b);
  return is_bound(b) ? lower::clip(a, {}, b) : lower::minimum(a, b);
}

Value rsqrt(Value x) { return 1 / lower::sqrt(x); }
Value square(Value x) { return x * x; }
Value is_finite(Value x) { return less(lower::abs(x), scalar_like(x, INFINITY)); }

Value cube_root(Value x) {
  return unary(UnaryFunction::Sign, x) * lower::power(lower::abs(x), scalar_like(x, 1.0 / 3));
}

Value invert(Value x) {
  return x.dtype() == DType::Bool ? lower::logical_not(x) : lower::bitwise_not(x);
}

Value round_away(Value x) {
  const Value tie = equal(x - unary(UnaryFunction::Floor, x), scalar_like(x, 0.5));
  return select(tie, x + unary(UnaryFunction::Sign, x) * 0.5, unary(UnaryFunction::Round, x));
}

/// True for -0 too.
Value has_sign(Value x) { return less(x + 1 / x, zero(x)); }

Value atan2(Value y, Value x) {
  const Value rise = lower::abs(y);
  const Value run = lower::abs(x);
  // Two zeros or two infinities have no quotient.
  const Value slope =
      select(equal(rise, run), cast(less(zero(x), run), DType::Float32), rise / run);
  const Value acute = lower::atan(slope);
  const Value angle = select(has_sign(x), std::numbers::pi - acute, acute);
  return select(has_sign(y), angle * -1, angle);
}

/// Shifts in zeros. A count that is negative or not below the width leaves nothing else.
template <BinaryFunction direction>
Value shift(Value x, Value count) {
  static const std::map<size_t, DType> unsigned_types = {
      {1, DType::UInt8}, {2, DType::UInt16}, {4, DType::UInt32}, {8, DType::UInt64}};
  if (is_float(x.dtype())) fail("it takes integers");
  const size_t bytes = size_of(x.dtype());
  const Value bits = cast(x, unsigned_types.at(bytes));
  count = cast(count, bits.dtype());
  const Value within = less(count, scalar_like(count, 8 * static_cast<double>(bytes)));
  return cast(select(within, binary(direction, bits, count), zero(bits)), x.dtype());
}

Value shift_in_sign(Value x, Value count) {
  const Value top = scalar_like(x, 8 * static_cast<double>(size_of(x.dtype())) - 1);
  const Value sign = zero(x) - shift<ShiftRight>(x, top);
  return binary(Xor, shift<ShiftRight>(binary(Xor, x, sign), count), sign);
}

/// With -0 below 0, and every NaN above all numbers.
Value totally_less(Value a, Value b) {
  const Value zeros = binary(And, equal(a, b), less(1 / a, 1 / b));
  return binary(Or, binary(Or, less(a, b), zeros), binary(And, equal(a, a), lower::is_nan(b)));
}

Value compare(const Call& call, Value a, Value b) {
  const bool total = call.has_word("TOTALORDER") && is_float(a.dtype());
  if (call.has_word("GT") || call.has_word("GE")) std::swap(a, b);
  if (call.has_word("LT") || call.has_word("GT")) return total ? totally_less(a, b) : less(a, b);
  if (call.has_word("LE") || call.has_word("GE")) {
    return total ? invert(totally_less(b, a)) : lower::less_equal(a, b);
  }
  const Value same =
      total ? invert(binary(Or, totally_less(a, b), totally_less(b, a))) : equal(a, b);
  if (call.has_word("EQ")) return same;
  if (!call.has_word("NE")) fail("its direction must be one of EQ, NE, LT, LE, GT and GE");
  return invert(same);
}

Tensor bitcast(const Call& call) {
  const Value x = operand(call, 0);
  const DType to = call.dtype();
  const bool same_width = size_of(x.dtype()) == size_of(to) && dtype_of(call.op.types[0]) == to;
  if (!same_width || is_float(x.dtype()) || is_float(to)) {
    fail("only a cast between integers of one width is supported; do this part in the app");
  }
  return widened(call, cast(x, to));
}

Tensor reduce_precision(const Call& call) {
  const Attribute* given = call.find({"format"});
  const std::string format =
      given != nullptr
          ? std::string(given->text)
          : fmt::format("e{}m{}", call.integer({"exponent_bits"}), call.integer({"mantissa_bits"}));
  if (format == "e8m23" || format == "e11m52") return call.tensor(0);
  if (format != "e5m10" && format != "e8m7") {
    fail("the format {} is not supported; use that of float16 or bfloat16", format);
  }
  const DType narrow = format == "e8m7" ? DType::BFloat16 : DType::Float16;
  return widened(call, cast(cast(operand(call, 0), narrow), DType::Float32));
}

Value erfc(Value x) { return 1 - unary(UnaryFunction::Erf, x); }

}  // namespace

Operators elementwise_operators() {
  using F = UnaryFunction;
  return {
      {"abs", plain<F::Abs>},
      {"ceil", plain<F::Ceil>},
      {"cosine", plain<F::Cos>},
      {"exponential", plain<F::Exp>},
      {"floor", plain<F::Floor>},
      {"log", plain<F::Log>},
      {"logistic", plain<F::Sigmoid>},
      {"negate", plain<F::Neg>},
      {"round_nearest_even", plain<F::Round>},
      {"sign", plain<F::Sign>},
      {"sine", plain<F::Sin>},
      {"sqrt", plain<F::Sqrt>},
      {"tanh", plain<F::Tanh>},
      {"chlo.erf", plain<F::Erf>},
      {"@mhlo.erf", plain<F::Erf>},
      {"cbrt", of_one<cube_root>},
      {"exponential_minus_one", of_one<lower::expm1>},
      {"is_finite", of_one<is_finite>},
      {"log_plus_one", of_one<lower::log1p>},
      {"not", of_one<invert>},
      {"round_nearest_afz", of_one<round_away>},
      {"rsqrt", of_one<rsqrt>},
      {"tan", of_one<lower::tan>},
      {"chlo.acos", of_one<lower::acos>},
      {"chlo.acosh", of_one<lower::acosh>},
      {"chlo.asin", of_one<lower::asin>},
      {"chlo.asinh", of_one<lower::asinh>},
      {"chlo.atan", of_one<lower::atan>},
      {"chlo.atanh", of_one<lower::atanh>},
      {"chlo.cosh", of_one<lower::cosh>},
      {"chlo.erfc", of_one<erfc>},
      {"chlo.sinh", of_one<lower::sinh>},
      {"chlo.square", of_one<square>},
      {"chlo.tan", of_one<lower::tan>},
      {"add", plain<Add, Or>},
      {"and", plain<And>},
      {"divide", plain<Div>},
      {"multiply", plain<Mul, And>},
      {"or", plain<Or>},
      {"power", plain<Pow>},
      {"remainder", plain<Rem>},
      {"subtract", plain<Sub>},
      {"xor", plain<Xor>},
      {"atan2", of_two<atan2>},
      {"maximum", of_two<maximum>},
      {"minimum", of_two<minimum>},
      {"shift_left", of_two<shift<ShiftLeft>>},
      {"shift_right_arithmetic", of_two<shift_in_sign>},
      {"shift_right_logical", of_two<shift<ShiftRight>>},
      {"bitcast_convert", bitcast},
      {"reduce_precision", reduce_precision},
      {"convert", [](const Call& c) { return widened(c, cast(operand(c, 0), c.dtype())); }},
      {"compare",
       [](const Call& c) { return widened(c, compare(c, operand(c, 0), operand(c, 1))); }},
      {"select",
       [](const Call& c) {
         return widened(c, select(operand(c, 0), operand(c, 1), operand(c, 2)));
       }},
      {"clamp",
       [](const Call& c) {
         return widened(c, minimum(maximum(operand(c, 1), operand(c, 0)), operand(c, 2)));
       }},
  };
}

}  // namespace rt::converter::stablehlo
