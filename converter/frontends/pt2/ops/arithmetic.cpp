#include <cmath>
#include <numbers>

#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::pt2 {
namespace {

using enum BinaryFunction;

template <UnaryFunction kFunction>
Value basic(const Call& call) {
  return unary(kFunction, call.operand(0));
}

template <Value (*kFunction)(Value)>
Value composed(const Call& call) {
  return kFunction(call.operand(0));
}

/// On truth values, kLogical takes the place of the function.
template <BinaryFunction kFunction, BinaryFunction kLogical = kFunction>
Value of_two(const Call& call) {
  return binary(call.dtype() == DType::Bool ? kLogical : kFunction, call.operand(0),
                call.operand(1));
}

/// Times the optional argument `factor`.
Value scaled(const Call& call, Value x, const char* factor) {
  return call.has(factor) && uniform_value(call.tensor(factor)) != 1 ? x * call.operand(factor) : x;
}

Value add(const Call& call) {
  return binary(call.dtype() == DType::Bool ? Or : Add, call.operand(0),
                scaled(call, call.operand(1), "alpha"));
}

Value floor_divide(Value a, Value b) {
  // Taking off the remainder first keeps a quotient just below a whole number from rounding up.
  const Value quotient = (a - lower::floor_mod(a, b)) / b;
  return is_float(a.dtype()) ? unary(UnaryFunction::Round, quotient) : quotient;
}

Value truncated(Value x) {
  if (!is_float(x.dtype())) return x;
  return unary(UnaryFunction::Sign, x) * unary(UnaryFunction::Floor, lower::abs(x));
}

Value divide(const Call& call) {
  const std::string mode = call.text("rounding_mode");
  if (mode == "floor") return floor_divide(call.operand(0), call.operand(1));
  const Value quotient = call.operand(0) / call.operand(1);
  return mode == "trunc" ? truncated(quotient) : quotient;
}

template <UnaryFunction kFunction>
Value rounded(const Call& call) {
  const Value x = call.self();
  if (!is_float(x.dtype())) return x;
  const double unit = std::pow(10.0, call.real("decimals", 0));
  return unit == 1 ? unary(kFunction, x) : unary(kFunction, x * unit) / unit;
}

Value power(const Call& call) {
  const Value x = call.operand(0);
  if (call.tensor(1).rank() == 0 && uniform_value(call.tensor(1)) == 0.5) return lower::sqrt(x);
  return lower::power(x, call.operand(1));
}

/// A comparison's operands are promoted, though its result does not tell to what.
template <BinaryFunction kFunction, bool kSwap = false, bool kNegate = false>
Value compare(const Call& call) {
  const Value a = call.tensor(kSwap ? 1 : 0);
  const Value b = call.tensor(kSwap ? 0 : 1);
  DType common = a.dtype() == b.dtype() && a.dtype() != DType::Bool ? a.dtype() : DType::Int64;
  if (is_float(a.dtype()) || is_float(b.dtype())) common = DType::Float32;
  const Value result = binary(kFunction, cast(a, common), cast(b, common));
  return kNegate ? lower::logical_not(result) : result;
}

template <BinaryFunction kFunction>
Value logical(const Call& call) {
  return binary(kFunction, cast(call.tensor(0), DType::Bool), cast(call.tensor(1), DType::Bool));
}

Value real_self(const Call& call) { return cast(call.self(), DType::Float32); }

Value clip(const Call& call) {
  return lower::clip(call.operand(0), call.optional_operand("min"), call.optional_operand("max"));
}

Value nan_to_num(const Call& call) {
  Value x = call.self();
  if (!is_float(x.dtype())) return x;
  constexpr float kLargest = std::numeric_limits<float>::max();
  const auto replace = [&](Value where, const char* name, float fallback) {
    x = select(where, scalar_like(x, call.real(name, fallback)), x);
  };
  replace(lower::is_nan(call.self()), "nan", 0);
  replace(lower::equal(call.self(), scalar_like(x, INFINITY)), "posinf", kLargest);
  replace(lower::equal(call.self(), scalar_like(x, -INFINITY)), "neginf", -kLargest);
  return x;
}

Value angle(const Call& call) {
  const Value y = call.operand(0);
  const Value x = call.operand(1);
  const Value zero = scalar_like(x, 0);
  const Value half_turn = select(lower::less(y, zero), scalar_like(x, -std::numbers::pi),
                                 scalar_like(x, std::numbers::pi));
  const Value inner = lower::atan(select(lower::equal(y, zero), zero, y / x));
  return select(lower::less(x, zero), inner + half_turn, inner);
}

}  // namespace

Operators arithmetic_operators() {
  using C = const Call&;
  return {
      {"add", add},
      {"sub subtract", +[](C c) { return c.operand(0) - scaled(c, c.operand(1), "alpha"); }},
      {"rsub", +[](C c) { return c.operand(1) - scaled(c, c.operand(0), "alpha"); }},
      {"mul multiply", of_two<Mul, And>},
      {"div divide true_divide", divide},
      {"floor_divide", +[](C c) { return floor_divide(c.operand(0), c.operand(1)); }},
      {"remainder", +[](C c) { return lower::floor_mod(c.operand(0), c.operand(1)); }},
      {"fmod", of_two<Rem>},
      {"pow", power},
      {"minimum", of_two<Min, And>},
      {"maximum", of_two<Max, Or>},
      {"addcmul",
       +[](C c) { return c.operand(0) + scaled(c, c.operand(1), "value") * c.operand(2); }},
      {"addcdiv",
       +[](C c) { return c.operand(0) + scaled(c, c.operand(1), "value") / c.operand(2); }},
      {"lerp", +[](C c) { return c.operand(0) + c.operand(2) * (c.operand(1) - c.operand(0)); }},
      {"clamp clip clamp_min clamp_max", clip},
      {"nan_to_num", nan_to_num},
      {"neg negative", basic<UnaryFunction::Neg>},
      {"abs absolute", basic<UnaryFunction::Abs>},
      {"sign sgn", basic<UnaryFunction::Sign>},
      {"floor", rounded<UnaryFunction::Floor>},
      {"ceil", rounded<UnaryFunction::Ceil>},
      {"round", rounded<UnaryFunction::Round>},
      {"trunc fix", composed<truncated>},
      {"frac", +[](C c) { return c.self() - truncated(c.self()); }},
      {"square", +[](C c) { return c.operand(0) * c.operand(0); }},
      {"sqrt", basic<UnaryFunction::Sqrt>},
      {"rsqrt", +[](C c) { return 1 / lower::sqrt(c.operand(0)); }},
      {"reciprocal", +[](C c) { return 1 / c.operand(0); }},
      {"exp", basic<UnaryFunction::Exp>},
      {"exp2", +[](C c) { return lower::power(scalar(c.graph(), 2), c.operand(0)); }},
      {"expm1", composed<lower::expm1>},
      {"log", basic<UnaryFunction::Log>},
      {"log2", +[](C c) { return lower::log(c.operand(0)) / std::numbers::ln2; }},
      {"log10", +[](C c) { return lower::log(c.operand(0)) / std::numbers::ln10; }},
      {"log1p", composed<lower::log1p>},
      {"erf special_erf", basic<UnaryFunction::Erf>},
      {"sin", basic<UnaryFunction::Sin>},
      {"cos", basic<UnaryFunction::Cos>},
      {"tan", composed<lower::tan>},
      {"asin", composed<lower::asin>},
      {"acos", composed<lower::acos>},
      {"atan", composed<lower::atan>},
      {"atan2", angle},
      {"sinh", composed<lower::sinh>},
      {"cosh", composed<lower::cosh>},
      {"asinh", composed<lower::asinh>},
      {"acosh", composed<lower::acosh>},
      {"atanh", composed<lower::atanh>},
      {"eq _operator.eq", compare<Equal>},
      {"ne not_equal _operator.ne", compare<Equal, false, true>},
      {"lt less _operator.lt", compare<Less>},
      {"le less_equal _operator.le", compare<LessEqual>},
      {"gt greater _operator.gt", compare<Less, true>},
      {"ge greater_equal _operator.ge", compare<LessEqual, true>},
      {"isnan", +[](C c) { return lower::is_nan(real_self(c)); }},
      {"isinf", +[](C c) { return lower::is_infinite(real_self(c)); }},
      {"isfinite",
       +[](C c) { return lower::less(lower::abs(real_self(c)), scalar(c.graph(), INFINITY)); }},
      {"logical_and _operator.and_", logical<And>},
      {"logical_or _operator.or_", logical<Or>},
      {"logical_xor", logical<Xor>},
      {"logical_not torch.sym_not",
       +[](C c) { return lower::logical_not(cast(c.self(), DType::Bool)); }},
      {"bitwise_and __and__", of_two<And>},
      {"bitwise_or __or__", of_two<Or>},
      {"bitwise_xor __xor__", of_two<Xor>},
      {"bitwise_not",
       +[](C c) {
         return c.dtype() == DType::Bool ? lower::logical_not(c.self())
                                         : lower::bitwise_not(c.self());
       }},
      {"bitwise_left_shift __lshift__", of_two<ShiftLeft>},
      {"bitwise_right_shift __rshift__", of_two<ShiftRight>},
      {"where",
       +[](C c) { return select(cast(c.self(), DType::Bool), c.operand(1), c.operand(2)); }},
      {"masked_fill",
       +[](C c) { return select(cast(c.tensor(1), DType::Bool), c.operand(2), c.self()); }},
  };
}

}  // namespace rt::converter::pt2
