#include <cmath>
#include <limits>
#include <tuple>

#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::pt2 {
namespace {

using enum BinaryFunction;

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

Value truncated(Value x) {
  if (!is_float(x.dtype())) return x;
  return lower::with_sign_of(unary(UnaryFunction::Floor, lower::abs(x)), x);
}

/// It is 0 for NaN.
Value sign(Value x) {
  const Value y = unary(UnaryFunction::Sign, x);
  return is_float(x.dtype()) ? select(lower::equal(x, x), y, scalar_like(x, 0)) : y;
}

Value divide(const Call& call) {
  const std::string mode = call.text("rounding_mode");
  if (mode == "floor") return lower::floor_divide(call.operand(0), call.operand(1));
  const Value quotient = call.operand(0) / call.operand(1);
  return mode == "trunc" ? truncated(quotient) : quotient;
}

template <UnaryFunction kFunction>
Value rounded(const Call& call) {
  const Value x = call.self();
  if (!is_float(x.dtype())) return x;
  const double decimals = call.number("decimals", 0);
  // A power of ten is exact, and its inverse is not.
  const double unit = std::pow(10.0, std::abs(decimals));
  return decimals < 0 ? unary(kFunction, x / unit) * unit : unary(kFunction, x * unit) / unit;
}

Value power(const Call& call) {
  const Value x = call.operand(0);
  // For these two numbers PyTorch takes a root, which differs from a power at -0 and -infinity.
  if (!call.traced_dtype(1) && uniform_value(call.tensor(1)) == 0.5) return lower::sqrt(x);
  if (!call.traced_dtype(1) && uniform_value(call.tensor(1)) == -0.5) return lower::rsqrt(x);
  return lower::power(x, call.operand(1));
}

/// A comparison's operands are promoted, though its result does not tell to what. Among integers or
/// among floats, a tensor with axes outranks one without, and that outranks a number.
DType compared_type(const Call& call) {
  const auto precedence = [&](int which) {
    const Value x = call.tensor(which);
    const int kind = is_float(x.dtype()) ? 2 : int{x.dtype() != DType::Bool};
    return std::tuple(kind, x.rank() > 0, call.traced_dtype(which).has_value());
  };
  const auto type = [&](int which) {
    return call.traced_dtype(which).value_or(call.tensor(which).dtype());
  };
  DType common = type(precedence(0) < precedence(1) ? 1 : 0);
  if (precedence(0) == precedence(1) && type(0) != type(1)) {
    common = is_float(common) ? DType::Float32 : DType::Int64;
  }
  return common == DType::Bool ? DType::Int64 : common;
}

template <BinaryFunction kFunction, bool kSwap = false, bool kNegate = false>
Value compare(const Call& call) {
  const DType common = compared_type(call);
  const auto promoted = [&](int which) {
    const Value x = call.tensor(which);
    const bool rounds = size_of(common) < sizeof(float) && call.traced_dtype(which) != common;
    return cast(rounds ? cast(x, common) : x, computed_type(common));
  };
  const Value result = binary(kFunction, promoted(kSwap ? 1 : 0), promoted(kSwap ? 0 : 1));
  return kNegate ? lower::logical_not(result) : result;
}

template <BinaryFunction kFunction>
Value logical(const Call& call) {
  return binary(kFunction, cast(call.tensor(0), DType::Bool), cast(call.tensor(1), DType::Bool));
}

Value real_self(const Call& call) { return cast(call.self(), DType::Float32); }

Value clip(const Call& call) {
  const auto bound = [&](const char* name) {
    // A number beyond a narrow integer type stops at its limit, where a cast would wrap around.
    const bool saturates =
        call.has(name) && !call.traced_dtype(name) && size_of(call.dtype()) < sizeof(int64_t);
    const auto number = saturates ? uniform_value(call.tensor(name)) : std::nullopt;
    return number ? scalar(call.graph(), *number, call.dtype()) : call.optional_operand(name);
  };
  return lower::clip(call.operand(0), bound("min"), bound("max"));
}

/// The largest finite number of a float type that float32 can hold too.
float largest(DType dtype) {
  if (dtype == DType::Float16) return 0x1.FFCp15F;
  return dtype == DType::BFloat16 ? 0x1.FEp127F : std::numeric_limits<float>::max();
}

Value nan_to_num(const Call& call) {
  Value x = call.self();
  if (!is_float(x.dtype())) return x;
  const float limit = largest(call.traced(0).dtype);
  const auto replace = [&](Value where, const char* name, float fallback) {
    x = select(where, scalar_like(x, call.real(name, fallback)), x);
  };
  replace(lower::is_nan(call.self()), "nan", 0);
  replace(lower::equal(call.self(), scalar_like(x, INFINITY)), "posinf", limit);
  replace(lower::equal(call.self(), scalar_like(x, -INFINITY)), "neginf", -limit);
  return x;
}

/// From the nearer end, so that a weight of 1 gives the end exactly.
Value lerp(const Call& call) {
  const Value start = call.operand(0);
  const Value end = call.operand(1);
  const Value weight = call.operand(2);
  const Value early = lower::less(lower::abs(weight), scalar_like(weight, 0.5));
  return select(early, start, end) + select(early, weight, weight - 1) * (end - start);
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
      {"floor_divide", direct<lower::floor_divide>},
      {"remainder", direct<lower::floor_mod>},
      {"fmod", of_two<Rem>},
      {"pow", power},
      {"minimum", of_two<Min, And>},
      {"maximum", of_two<Max, Or>},
      {"addcmul",
       +[](C c) { return c.operand(0) + scaled(c, c.operand(1), "value") * c.operand(2); }},
      {"addcdiv",
       +[](C c) { return c.operand(0) + scaled(c, c.operand(1), "value") / c.operand(2); }},
      {"lerp", lerp},
      {"clamp clip clamp_min clamp_max", clip},
      {"nan_to_num", nan_to_num, Inert{"nan posinf neginf"}},
      {"neg negative", direct<UnaryFunction::Neg>},
      {"abs absolute", direct<UnaryFunction::Abs>},
      {"sign sgn", direct<sign>},
      {"copysign",
       +[](C c) { return lower::with_sign_of(lower::abs(c.operand(0)), c.operand(1)); }},
      {"floor", rounded<UnaryFunction::Floor>},
      {"ceil", rounded<UnaryFunction::Ceil>},
      {"round", rounded<UnaryFunction::Round>},
      {"trunc fix", direct<truncated>},
      {"frac", +[](C c) { return c.self() - truncated(c.self()); }},
      {"square", direct<lower::square>},
      {"sqrt", direct<UnaryFunction::Sqrt>},
      {"rsqrt", direct<lower::rsqrt>},
      {"reciprocal", +[](C c) { return 1 / c.operand(0); }},
      {"exp", direct<UnaryFunction::Exp>},
      {"exp2", +[](C c) { return lower::power(scalar(c.graph(), 2), c.operand(0)); }},
      {"expm1", direct<lower::expm1>},
      {"log", direct<UnaryFunction::Log>},
      {"log2", +[](C c) { return lower::log_to_base(c.operand(0), 2); }},
      {"log10", +[](C c) { return lower::log_to_base(c.operand(0), 10); }},
      {"log1p", direct<lower::log1p>},
      {"erf special_erf", direct<UnaryFunction::Erf>},
      {"erfc special_erfc", direct<lower::erfc>},
      {"sin", direct<UnaryFunction::Sin>},
      {"cos", direct<UnaryFunction::Cos>},
      {"tan", direct<lower::tan>},
      {"asin", direct<lower::asin>},
      {"acos", direct<lower::acos>},
      {"atan", direct<lower::atan>},
      {"atan2", direct<lower::atan2>},
      {"sinh", direct<lower::sinh>},
      {"cosh", direct<lower::cosh>},
      {"asinh", direct<lower::asinh>},
      {"acosh", direct<lower::acosh>},
      {"atanh", direct<lower::atanh>},
      {"eq _operator.eq", compare<Equal>},
      {"ne not_equal _operator.ne", compare<Equal, false, true>},
      {"lt less _operator.lt", compare<Less>},
      {"le less_equal _operator.le", compare<LessEqual>},
      {"gt greater _operator.gt", compare<Less, true>},
      {"ge greater_equal _operator.ge", compare<LessEqual, true>},
      {"isnan", +[](C c) { return lower::is_nan(real_self(c)); }},
      {"isinf", +[](C c) { return lower::is_infinite(real_self(c)); }},
      {"isfinite", +[](C c) { return lower::is_finite(real_self(c)); }},
      {"logical_and _operator.and_", logical<And>},
      {"logical_or _operator.or_", logical<Or>},
      {"logical_xor", logical<Xor>},
      {"logical_not torch.sym_not",
       +[](C c) { return lower::logical_not(cast(c.self(), DType::Bool)); }},
      {"bitwise_and __and__", of_two<And>},
      {"bitwise_or __or__", of_two<Or>},
      {"bitwise_xor __xor__", of_two<Xor>},
      {"bitwise_not", direct<lower::bitwise_not>},
      {"bitwise_left_shift __lshift__", of_two<ShiftLeft>},
      {"bitwise_right_shift __rshift__", of_two<ShiftRight>},
      {"masked_fill",
       +[](C c) { return select(cast(c.tensor(1), DType::Bool), c.operand(2), c.self()); }},
  };
}

}  // namespace rt::converter::pt2
