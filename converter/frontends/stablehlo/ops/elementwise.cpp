#include "converter/lower/elementwise.h"

#include <cmath>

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

template <auto kFunction>
Tensor direct(const Call& call) {
  return widened(call, apply_to_operands<kFunction>([&](int i) { return operand(call, i); }));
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

Value clamp_between(Value min, Value x, Value max) { return minimum(maximum(x, min), max); }

Value cube_root(Value x) {
  return lower::with_sign_of(lower::power(lower::abs(x), scalar_like(x, 1.0 / 3)), x);
}

/// A zero keeps its sign.
Value sign(Value x) {
  const Value y = unary(UnaryFunction::Sign, x);
  return is_float(x.dtype()) ? lower::with_sign_of(lower::abs(y), x) : y;
}

Value round_away(Value x) {
  const Value tie = equal(x - unary(UnaryFunction::Floor, x), scalar_like(x, 0.5));
  return select(tie, x + unary(UnaryFunction::Sign, x) * 0.5, unary(UnaryFunction::Round, x));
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
  // The short syntax gives these two as bare words, so that is how both syntaxes are searched.
  call.find({"comparison_direction"});
  call.find({"compare_type"});
  const bool total = call.has_word("TOTALORDER") && is_float(a.dtype());
  if (call.has_word("GT") || call.has_word("GE")) std::swap(a, b);
  if (call.has_word("LT") || call.has_word("GT")) return total ? totally_less(a, b) : less(a, b);
  if (call.has_word("LE") || call.has_word("GE")) {
    return total ? lower::logical_not(totally_less(b, a)) : lower::less_equal(a, b);
  }
  const Value same =
      total ? lower::logical_not(binary(Or, totally_less(a, b), totally_less(b, a))) : equal(a, b);
  if (call.has_word("EQ")) return same;
  if (!call.has_word("NE")) fail("its direction must be one of EQ, NE, LT, LE, GT and GE");
  return lower::logical_not(same);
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

}  // namespace

Operators elementwise_operators() {
  using F = UnaryFunction;
  return {
      {"abs", direct<F::Abs>},
      {"ceil", direct<F::Ceil>},
      {"cosine", direct<F::Cos>},
      {"exponential", direct<F::Exp>},
      {"floor", direct<F::Floor>},
      {"log", direct<F::Log>},
      {"logistic", direct<F::Sigmoid>},
      {"negate", direct<F::Neg>},
      {"round_nearest_even", direct<F::Round>},
      {"sign", direct<sign>},
      {"sine", direct<F::Sin>},
      {"sqrt", direct<F::Sqrt>},
      {"tanh", direct<F::Tanh>},
      {"chlo.erf", direct<F::Erf>},
      {"@mhlo.erf", direct<F::Erf>, kCallingConvention},
      {"cbrt", direct<cube_root>},
      {"exponential_minus_one", direct<lower::expm1>},
      {"is_finite", direct<lower::is_finite>},
      {"log_plus_one", direct<lower::log1p>},
      {"not", direct<lower::bitwise_not>},
      {"round_nearest_afz", direct<round_away>},
      {"rsqrt", direct<lower::rsqrt>},
      {"tan", direct<lower::tan>},
      {"chlo.acos", direct<lower::acos>},
      {"chlo.acosh", direct<lower::acosh>},
      {"chlo.asin", direct<lower::asin>},
      {"chlo.asinh", direct<lower::asinh>},
      {"chlo.atan", direct<lower::atan>},
      {"chlo.atanh", direct<lower::atanh>},
      {"chlo.cosh", direct<lower::cosh>},
      {"chlo.erfc", direct<lower::erfc>},
      {"chlo.sinh", direct<lower::sinh>},
      {"chlo.square", direct<lower::square>},
      {"chlo.tan", direct<lower::tan>},
      {"add", plain<Add, Or>},
      {"and", plain<And>},
      {"divide", plain<Div>},
      {"multiply", plain<Mul, And>},
      {"or", plain<Or>},
      {"power", plain<Pow>},
      {"remainder", plain<Rem>},
      {"subtract", plain<Sub>},
      {"xor", plain<Xor>},
      {"atan2", direct<lower::atan2>},
      {"maximum", direct<maximum>},
      {"minimum", direct<minimum>},
      {"shift_left", direct<shift<ShiftLeft>>},
      {"shift_right_arithmetic", direct<shift_in_sign>},
      {"shift_right_logical", direct<shift<ShiftRight>>},
      {"bitcast_convert", bitcast},
      {"reduce_precision", reduce_precision},
      {"convert", [](const Call& c) { return widened(c, cast(operand(c, 0), c.dtype())); }},
      {"compare",
       [](const Call& c) { return widened(c, compare(c, operand(c, 0), operand(c, 1))); }},
      {"select", direct<select>},
      {"clamp", direct<clamp_between>},
  };
}

}  // namespace rt::converter::stablehlo
