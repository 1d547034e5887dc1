#include "converter/frontends/tflite/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/normalization.h"

namespace rt::converter::tflite {
namespace {

using Binary = BinaryFunction;
using Unary = UnaryFunction;

template <Unary kFunction>
Value of_one(const Call& call) {
  return unary(kFunction, call.input(0));
}

template <Binary kFunction>
Value of_two(const Call& call) {
  return binary(kFunction, call.input(0), call.input(1));
}

template <Binary kFunction>
Value swapped(const Call& call) {
  return binary(kFunction, call.input(1), call.input(0));
}

template <Binary kFunction, class Options>
Value activated(const Call& call) {
  return activate(of_two<kFunction>(call), call.options<Options>().fused_activation_function);
}

Value square(Value x) { return x * x; }

Value add_all(const Call& call) {
  Value sum;
  for (const Value term : call.inputs()) sum = sum ? sum + term : term;
  return sum;
}

Value floor_div(const Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  if (is_float(a.dtype())) return unary(Unary::Floor, a / b);
  return (a - lower::floor_mod(a, b)) / b;
}

Value select_where(const Call& call) { return select(call.input(0), call.input(1), call.input(2)); }

/// Here a vector of conditions runs along the first axis.
Value select_rows(const Call& call) {
  Value condition = call.input(0);
  while (condition.rank() < call.input(1).rank()) condition = unsqueeze(condition, -1);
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
  const Value norm =
      lower::sqrt(reduce(Reduction::Sum, x * x, {normalize_axis(-1, x.rank())}, true));
  return x / clamp(norm, kLeastNorm, INFINITY);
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
      {"ABS", +[](const Call& c) { return lower::abs(c.input(0)); }},
      {"ADD", activated<Binary::Add, file::AddOptionsT>},
      {"ADD_N", add_all},
      {"BITWISE_XOR", of_two<Binary::Xor>},
      {"CEIL", of_one<Unary::Ceil>},
      {"COS", of_one<Unary::Cos>},
      {"DIV", activated<Binary::Div, file::DivOptionsT>},
      {"EQUAL", of_two<Binary::Equal>},
      {"EXP", of_one<Unary::Exp>},
      {"FLOOR", of_one<Unary::Floor>},
      {"FLOOR_DIV", floor_div},
      {"FLOOR_MOD", +[](const Call& c) { return lower::floor_mod(c.input(0), c.input(1)); }},
      {"GREATER", swapped<Binary::Less>},
      {"GREATER_EQUAL", swapped<Binary::LessEqual>},
      {"LESS", of_two<Binary::Less>},
      {"LESS_EQUAL", of_two<Binary::LessEqual>},
      {"LOG", of_one<Unary::Log>},
      {"LOGICAL_AND", of_two<Binary::And>},
      {"LOGICAL_NOT", +[](const Call& c) { return lower::logical_not(c.input(0)); }},
      {"LOGICAL_OR", of_two<Binary::Or>},
      {"MAXIMUM", +[](const Call& c) { return lower::maximum(c.input(0), c.input(1)); }},
      {"MINIMUM", +[](const Call& c) { return lower::minimum(c.input(0), c.input(1)); }},
      {"MUL", activated<Binary::Mul, file::MulOptionsT>},
      {"NEG", of_one<Unary::Neg>},
      {"NOT_EQUAL", +[](const Call& c) { return lower::logical_not(of_two<Binary::Equal>(c)); }},
      {"POW", +[](const Call& c) { return lower::power(c.input(0), c.input(1)); }},
      {"ROUND", of_one<Unary::Round>},
      {"RSQRT", +[](const Call& c) { return 1 / lower::sqrt(c.input(0)); }},
      {"SELECT", select_rows},
      {"SELECT_V2", select_where},
      {"SIGN", of_one<Unary::Sign>},
      {"SIN", of_one<Unary::Sin>},
      {"SQRT", of_one<Unary::Sqrt>},
      {"SQUARE", +[](const Call& c) { return square(c.input(0)); }},
      {"SQUARED_DIFFERENCE", +[](const Call& c) { return square(c.input(0) - c.input(1)); }},
      {"SUB", activated<Binary::Sub, file::SubOptionsT>},
  };
}

Operators activation_operators() {
  return {
      {"ELU", +[](const Call& c) { return lower::elu(c.input(0), 1); }},
      {"GELU", gelu},
      {"HARD_SWISH", of_one<Unary::HardSwish>},
      {"L2_NORMALIZATION", l2_normalization},
      {"LEAKY_RELU", leaky_relu},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
      {"LOGISTIC", of_one<Unary::Sigmoid>},
      {"LOG_SOFTMAX", +[](const Call& c) { return softmax(c.input(0), -1, true); }},
      {"PRELU", of_two<Binary::Prelu>},
      {"RELU", +[](const Call& c) { return lower::relu(c.input(0)); }},
      {"RELU6", +[](const Call& c) { return clamp(c.input(0), 0, 6); }},
      {"RELU_0_TO_1", +[](const Call& c) { return clamp(c.input(0), 0, 1); }},
      {"RELU_N1_TO_1", +[](const Call& c) { return clamp(c.input(0), -1, 1); }},
      {"SOFTMAX", softmax_with_beta},
      {"TANH", of_one<Unary::Tanh>},
  };
}

}  // namespace rt::converter::tflite
