#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

Value gelu(const Call& call) {
  const bool tanh = call.text("approximate") == "tanh";
  return unary(tanh ? UnaryFunction::GeluTanh : UnaryFunction::Gelu, call.self());
}

Value elu(const Call& call) {
  const Value y = lower::elu(call.self(), call.real("alpha", 1), 1 / call.real("input_scale", 1));
  return call.has("scale") ? y * call.real("scale", 1) : y;
}

Value softplus(const Call& call) {
  const float beta = call.real("beta", 1);
  const Value x = call.self() * beta;
  return select(lower::less(scalar_like(x, call.real("threshold", 20)), x), call.self(),
                lower::softplus(x) / beta);
}

Value log_sigmoid(const Call& call) {
  return unary(UnaryFunction::Neg, lower::softplus(unary(UnaryFunction::Neg, call.self())));
}

Value prelu(const Call& call) {
  const Value x = call.self();
  Value slope = call.tensor(1);
  if (slope.rank() == 1 && x.rank() > 1) slope = lower::along_axis(slope, 1, x.rank());
  return binary(BinaryFunction::Prelu, x, slope);
}

Value glu(const Call& call) {
  const int axis = call.axis("dim", -1);
  const Size half = call.self().size(axis) / 2;
  const Values parts = lower::split(call.self(), axis, {half, half});
  return parts[0] * unary(UnaryFunction::Sigmoid, parts[1]);
}

template <bool kLogarithm>
Value softmax_along(const Call& call) {
  const Value x = call.operand(0);
  return reshape(softmax(with_rank(x, 1), call.axis("dim"), kLogarithm), x.shape());
}

/// A row that is all -infinity gives zeros.
Value safe_softmax(const Call& call) {
  const Value x = call.operand(0);
  const Value peak = reduce(Reduction::Max, x, {call.axis("dim")}, true);
  return select(lower::equal(peak, scalar_like(x, -INFINITY)), scalar_like(x, 0),
                softmax_along<false>(call));
}

Value dropout(const Call& call) {
  if (call.flag("train") && call.real("p", 0) > 0) {
    fail("the model is in training mode; call model.eval() and export it again");
  }
  return call.self();
}

}  // namespace

Operators activation_operators() {
  using C = const Call&;
  return {
      {"relu", +[](C c) { return lower::relu(c.self()); }},
      {"relu6", +[](C c) { return clamp(c.self(), 0, 6); }},
      {"hardtanh",
       +[](C c) {
         return lower::clip(c.self(), c.operand("min_val", -1), c.operand("max_val", 1));
       }},
      {"leaky_relu",
       +[](C c) { return lower::leaky_relu(c.self(), c.real("negative_slope", 0.01F)); }},
      {"prelu _prelu_kernel", prelu},
      {"threshold",
       +[](C c) {
         return select(lower::less_equal(c.self(), c.operand(1)), c.operand(2), c.self());
       }},
      {"sigmoid", direct<UnaryFunction::Sigmoid>},
      {"tanh", direct<UnaryFunction::Tanh>},
      {"silu", direct<UnaryFunction::Silu>},
      {"hardswish", direct<UnaryFunction::HardSwish>},
      {"hardsigmoid", +[](C c) { return lower::hard_sigmoid(c.self(), 1.0F / 6, 0.5F); }},
      {"gelu", gelu},
      {"elu", elu},
      {"selu", +[](C c) { return lower::elu(c.self(), 1.6732632F) * 1.050701F; }},
      {"celu", +[](C c) { return lower::elu(c.self(), c.real("alpha", 1), c.real("alpha", 1)); }},
      {"softplus", softplus},
      {"log_sigmoid", log_sigmoid},
      {"mish", +[](C c) { return lower::mish(c.self()); }},
      {"hardshrink", +[](C c) { return lower::shrink(c.self(), c.real("lambd", 0.5F), 0); }},
      {"softshrink",
       +[](C c) { return lower::shrink(c.self(), c.real("lambd", 0.5F), c.real("lambd", 0.5F)); }},
      {"glu", glu},
      {"softmax _softmax", softmax_along<false>, Inert{"half_to_float"}},
      {"log_softmax _log_softmax", softmax_along<true>, Inert{"half_to_float"}},
      {"_safe_softmax", safe_softmax},
      {"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout, Sharing::Always,
       Inert{"p"}},
      {"native_dropout", dropout, Inert{"p"}},
  };
}

}  // namespace rt::converter::pt2
