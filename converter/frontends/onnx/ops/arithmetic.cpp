#include <cmath>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::onnx {
namespace {

/// Before this opset, attributes said how operands broadcast.
constexpr int kNumpyBroadcasting = 7;

template <BinaryFunction kFunction>
Value of_all(const Call& call) {
  Value result;
  for (const Value x : call.inputs()) result = result ? binary(kFunction, result, x) : x;
  return result;
}

Value mean(const Call& call) {
  return of_all<BinaryFunction::Add>(call) / static_cast<double>(call.inputs().size());
}

Value mod(const Call& call) {
  if (call.flag("fmod")) return direct<BinaryFunction::Rem>(call);
  const Value rest = lower::floor_mod(call.input(0), call.input(1));
  // Here even a zero has the sign of the divisor.
  return is_float(rest.dtype()) ? lower::with_sign_of(lower::abs(rest), call.input(1)) : rest;
}

Value bit_shift(const Call& call) {
  return call.choice("direction", {"LEFT", "RIGHT"}) == 0
             ? direct<BinaryFunction::ShiftLeft>(call)
             : direct<BinaryFunction::ShiftRight>(call);
}

Value is_inf(const Call& call) {
  const Value x = call.input(0);
  const bool positive = call.flag("detect_positive", true);
  const bool negative = call.flag("detect_negative", true);
  if (positive && negative) return lower::is_infinite(x);
  // Nothing equals NaN.
  return lower::equal(x, scalar_like(x, positive ? INFINITY : negative ? -INFINITY : NAN));
}

Value erf(const Call& call) {
  const Value x = call.input(0);
  return cast(unary(UnaryFunction::Erf, cast(x, DType::Float32)), x.dtype());
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", direct<UnaryFunction::Abs>},
      {"Acos", direct<lower::acos>},
      {"Acosh", direct<lower::acosh>},
      {"Add", direct<BinaryFunction::Add>, kNumpyBroadcasting},
      {"And", direct<BinaryFunction::And>, kNumpyBroadcasting},
      {"Asin", direct<lower::asin>},
      {"Asinh", direct<lower::asinh>},
      {"Atan", direct<lower::atan>},
      {"Atanh", direct<lower::atanh>},
      {"BitShift", bit_shift},
      {"BitwiseAnd", direct<BinaryFunction::And>},
      {"BitwiseNot", direct<lower::bitwise_not>},
      {"BitwiseOr", direct<BinaryFunction::Or>},
      {"BitwiseXor", direct<BinaryFunction::Xor>},
      {"Ceil", direct<UnaryFunction::Ceil>},
      {"Cos", direct<UnaryFunction::Cos>},
      {"Cosh", direct<lower::cosh>},
      {"Div", direct<BinaryFunction::Div>, kNumpyBroadcasting},
      {"Equal", direct<BinaryFunction::Equal>, kNumpyBroadcasting},
      {"Erf", erf},
      {"Exp", direct<UnaryFunction::Exp>},
      {"Expm1", direct<lower::expm1>},
      {"Floor", direct<UnaryFunction::Floor>},
      {"Greater", direct<lower::greater>, kNumpyBroadcasting},
      {"GreaterOrEqual", direct<lower::greater_equal>},
      {"IsInf", is_inf},
      {"IsNaN", direct<lower::is_nan>},
      {"Less", direct<BinaryFunction::Less>, kNumpyBroadcasting},
      {"LessOrEqual", direct<BinaryFunction::LessEqual>},
      {"Log", direct<UnaryFunction::Log>},
      {"Log1p", direct<lower::log1p>},
      {"Max", of_all<BinaryFunction::Max>},
      {"Mean", mean},
      {"Min", of_all<BinaryFunction::Min>},
      {"Mod", mod},
      {"Mul", direct<BinaryFunction::Mul>, kNumpyBroadcasting},
      {"Neg", direct<UnaryFunction::Neg>},
      {"Not", direct<lower::logical_not>},
      {"Or", direct<BinaryFunction::Or>, kNumpyBroadcasting},
      {"Pow", direct<lower::power>, kNumpyBroadcasting},
      {"Reciprocal", [](const Call& call) { return 1 / call.input(0); }},
      {"Round", direct<UnaryFunction::Round>},
      {"Sign", direct<UnaryFunction::Sign>},
      {"Sin", direct<UnaryFunction::Sin>},
      {"Sinh", direct<lower::sinh>},
      {"Sqrt", direct<UnaryFunction::Sqrt>},
      {"Sub", direct<BinaryFunction::Sub>, kNumpyBroadcasting},
      {"Sum", of_all<BinaryFunction::Add>},
      {"Tan", direct<lower::tan>},
      {"Where", direct<select>},
      {"Xor", direct<BinaryFunction::Xor>, kNumpyBroadcasting},
  };
}

}  // namespace rt::converter::onnx
