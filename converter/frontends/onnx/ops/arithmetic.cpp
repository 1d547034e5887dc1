#include <cmath>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::onnx {
namespace {

/// Before this opset, attributes said how operands broadcast.
constexpr int kNumpyBroadcasting = 7;

template <BinaryFunction kFunction>
Value of_two(const Call& call) {
  return binary(kFunction, call.input(0), call.input(1));
}

template <BinaryFunction kFunction>
Value swapped(const Call& call) {
  return binary(kFunction, call.input(1), call.input(0));
}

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
  return call.flag("fmod") ? of_two<BinaryFunction::Rem>(call)
                           : lower::floor_mod(call.input(0), call.input(1));
}

Value bit_shift(const Call& call) {
  return call.choice("direction", {"LEFT", "RIGHT"}) == 0
             ? of_two<BinaryFunction::ShiftLeft>(call)
             : of_two<BinaryFunction::ShiftRight>(call);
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

Value power(const Call& call) { return lower::power(call.input(0), call.input(1)); }
Value where(const Call& call) { return select(call.input(0), call.input(1), call.input(2)); }

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", of_one<UnaryFunction::Abs>},
      {"Acos", of_one<lower::acos>},
      {"Acosh", of_one<lower::acosh>},
      {"Add", of_two<BinaryFunction::Add>, kNumpyBroadcasting},
      {"And", of_two<BinaryFunction::And>, kNumpyBroadcasting},
      {"Asin", of_one<lower::asin>},
      {"Asinh", of_one<lower::asinh>},
      {"Atan", of_one<lower::atan>},
      {"Atanh", of_one<lower::atanh>},
      {"BitShift", bit_shift},
      {"BitwiseAnd", of_two<BinaryFunction::And>},
      {"BitwiseNot", of_one<lower::bitwise_not>},
      {"BitwiseOr", of_two<BinaryFunction::Or>},
      {"BitwiseXor", of_two<BinaryFunction::Xor>},
      {"Ceil", of_one<UnaryFunction::Ceil>},
      {"Cos", of_one<UnaryFunction::Cos>},
      {"Cosh", of_one<lower::cosh>},
      {"Div", of_two<BinaryFunction::Div>, kNumpyBroadcasting},
      {"Equal", of_two<BinaryFunction::Equal>, kNumpyBroadcasting},
      {"Erf", erf},
      {"Exp", of_one<UnaryFunction::Exp>},
      {"Expm1", of_one<lower::expm1>},
      {"Floor", of_one<UnaryFunction::Floor>},
      {"Greater", swapped<BinaryFunction::Less>, kNumpyBroadcasting},
      {"GreaterOrEqual", swapped<BinaryFunction::LessEqual>},
      {"IsInf", is_inf},
      {"IsNaN", of_one<lower::is_nan>},
      {"Less", of_two<BinaryFunction::Less>, kNumpyBroadcasting},
      {"LessOrEqual", of_two<BinaryFunction::LessEqual>},
      {"Log", of_one<UnaryFunction::Log>},
      {"Log1p", of_one<lower::log1p>},
      {"Max", of_all<BinaryFunction::Max>},
      {"Mean", mean},
      {"Min", of_all<BinaryFunction::Min>},
      {"Mod", mod},
      {"Mul", of_two<BinaryFunction::Mul>, kNumpyBroadcasting},
      {"Neg", of_one<UnaryFunction::Neg>},
      {"Not", of_one<lower::logical_not>},
      {"Or", of_two<BinaryFunction::Or>, kNumpyBroadcasting},
      {"Pow", power, kNumpyBroadcasting},
      {"Reciprocal", [](const Call& call) { return 1 / call.input(0); }},
      {"Round", of_one<UnaryFunction::Round>},
      {"Sign", of_one<UnaryFunction::Sign>},
      {"Sin", of_one<UnaryFunction::Sin>},
      {"Sinh", of_one<lower::sinh>},
      {"Sqrt", of_one<UnaryFunction::Sqrt>},
      {"Sub", of_two<BinaryFunction::Sub>, kNumpyBroadcasting},
      {"Sum", of_all<BinaryFunction::Add>},
      {"Tan", of_one<lower::tan>},
      {"Where", where},
      {"Xor", of_two<BinaryFunction::Xor>, kNumpyBroadcasting},
  };
}

}  // namespace rt::converter::onnx
