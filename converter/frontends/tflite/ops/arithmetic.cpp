#include "converter/frontends/tflite/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/normalization.h"
#include "converter/lower/reductions.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

using Binary = BinaryFunction;
using Unary = UnaryFunction;

/// The lowering of an operator that is just a function of its first inputs.
template <auto kFunction>
Value direct(const Call& call) {
  return apply_to_operands<kFunction>([&](int index) { return call.input(index); });
}

template <Binary kFunction, class Options>
Value activated(const Call& call) {
  return activate(direct<kFunction>(call), call.options<Options>().fused_activation_function);
}

Value add_all(const Call& call) {
  Value sum;
  for (const Value term : call.inputs()) sum = lower::add_optional(sum, term);
  return sum;
}

Value floor_div(const Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  const Value whole = lower::floor_divide(a, b);
  if (!is_float(a.dtype())) return whole;
  // LiteRT takes the floor of a quotient in double. Only with an infinity does that differ from
  // Python.
  return select(lower::is_infinite(lower::maximum(lower::abs(a), lower::abs(b))), a / b, whole);
}

/// Here a vector of conditions runs along the first axis.
Value select_rows(const Call& call) {
  const Value condition = lower::along_axis(call.input(0), 0, call.input(1).rank());
  return select(condition, call.input(1), call.input(2));
}

Value softmax_with_beta(const Call& call) {
  return softmax(call.input(0) * call.options<file::SoftmaxOptionsT>().beta, -1);
}

Value gelu(const Call& call) {
  const bool approximate = call.options<file::GeluOptionsT>().approximate;
  return unary(approximate ? Unary::GeluTanh : Unary::Gelu, call.input(0));
}

Value leaky_relu(const Call& call) {
  return lower::leaky_relu(call.input(0), call.options<file::LeakyReluOptionsT>().alpha);
}

Value l2_normalization(const Call& call) {
  constexpr float kLeastNorm = 1e-6F;
  const Value x = call.input(0);
  const Value norm = lower::norm(x, 2, {normalize_axis(-1, x.rank())}, true);
  return activate(x / clamp(norm, kLeastNorm, INFINITY),
                  call.options<file::L2NormOptionsT>().fused_activation_function);
}

Value local_response_normalization(const Call& call) {
  const auto options = call.options<file::LocalResponseNormalizationOptionsT>();
  // This alpha multiplies a sum, not a mean.
  const float alpha = options.alpha * (2 * static_cast<float>(options.radius) + 1);
  return move_axis(lower::local_response_norm(move_axis(call.input(0), -1, 1), options.radius,
                                              options.radius, alpha, options.beta, options.bias),
                   1, -1);
}

}  // namespace

Value activate(Value x, file::ActivationFunctionType function) {
  using enum file::ActivationFunctionType;
  const auto bounded = [&](double min, double max) {
    return is_float(x.dtype()) ? clamp(x, static_cast<float>(min), static_cast<float>(max))
                               : lower::clip(x, scalar_like(x, min), scalar_like(x, max));
  };
  switch (function) {
    case NONE: return x;
    case RELU: return lower::relu(x);
    case RELU_N1_TO_1: return bounded(-1, 1);
    case RELU6: return bounded(0, 6);
    case TANH: return unary(Unary::Tanh, x);
    default: fail("its fused activation {} is not supported", static_cast<int>(function));
  }
}

Operators arithmetic_operators() {
  return {
      {"ABS", direct<lower::abs>, 5},
      {"ADD", activated<Binary::Add, file::AddOptionsT>, 6},
      {"ADD_N", add_all},
      {"BITWISE_XOR", direct<Binary::Xor>},
      {"CEIL", direct<Unary::Ceil>},
      {"COS", direct<Unary::Cos>, 2},
      {"DIV", activated<Binary::Div, file::DivOptionsT>, 2},
      {"EQUAL", direct<Binary::Equal>, 5},
      {"EXP", direct<Unary::Exp>, 2},
      {"FLOOR", direct<Unary::Floor>},
      {"FLOOR_DIV", floor_div, 3},
      {"FLOOR_MOD", direct<lower::floor_mod>, 2},
      {"GREATER", direct<lower::greater>, 3},
      {"GREATER_EQUAL", direct<lower::greater_equal>, 3},
      {"LESS", direct<Binary::Less>, 3},
      {"LESS_EQUAL", direct<Binary::LessEqual>, 2},
      {"LOG", direct<Unary::Log>, 2},
      {"LOGICAL_AND", direct<Binary::And>},
      {"LOGICAL_NOT", direct<lower::logical_not>},
      {"LOGICAL_OR", direct<Binary::Or>},
      {"MAXIMUM", direct<lower::maximum>, 4},
      {"MINIMUM", direct<lower::minimum>, 4},
      {"MUL", activated<Binary::Mul, file::MulOptionsT>, 8},
      {"NEG", direct<Unary::Neg>},
      {"NOT_EQUAL", +[](const Call& c) { return lower::logical_not(direct<Binary::Equal>(c)); }, 4},
      {"POW", direct<lower::power>},
      {"ROUND", direct<Unary::Round>},
      {"RSQRT", direct<lower::rsqrt>, 3},
      {"SELECT", select_rows, 4},
      {"SELECT_V2", direct<select>, 2},
      {"SIGN", direct<Unary::Sign>, 2},
      {"SIN", direct<Unary::Sin>, 2},
      {"SQRT", direct<Unary::Sqrt>, 2},
      {"SQUARE", direct<lower::square>},
      {"SQUARED_DIFFERENCE", +[](const Call& c) { return lower::square(c.input(0) - c.input(1)); },
       2},
      {"SUB", activated<Binary::Sub, file::SubOptionsT>, 5},
  };
}

Operators activation_operators() {
  return {
      {"ELU", +[](const Call& c) { return lower::elu(c.input(0), 1); }},
      {"GELU", gelu, 3},
      {"HARD_SWISH", direct<Unary::HardSwish>},
      {"L2_NORMALIZATION", l2_normalization, 2},
      {"LEAKY_RELU", leaky_relu, 2},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
      {"LOGISTIC", direct<Unary::Sigmoid>, 3},
      {"LOG_SOFTMAX", +[](const Call& c) { return softmax(c.input(0), -1, true); }, 2},
      {"PRELU", direct<Binary::Prelu>},
      {"RELU", direct<lower::relu>, 3},
      {"RELU6", +[](const Call& c) { return clamp(c.input(0), 0, 6); }, 3},
      {"RELU_0_TO_1", +[](const Call& c) { return clamp(c.input(0), 0, 1); }},
      {"RELU_N1_TO_1", +[](const Call& c) { return clamp(c.input(0), -1, 1); }},
      {"SOFTMAX", softmax_with_beta, 4},
      {"TANH", direct<Unary::Tanh>, 3},
  };
}

}  // namespace rt::converter::tflite
