#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value celu(const Call& call) {
  const float alpha = call.real("alpha", 1);
  return lower::elu(call.input(0), alpha, alpha);
}

Value clip(const Call& call) {
  const Value x = call.input(0);
  const auto bound = [&](size_t index, std::string_view name) {
    return call.attribute(name) != nullptr ? scalar_like(x, call.real(name))
                                           : call.optional_input(index);
  };
  return lower::clip(x, bound(1, "min"), bound(2, "max"));
}

Value gelu(const Call& call) {
  const bool exact = call.choice("approximate", {"none", "tanh"}) == 0;
  return unary(exact ? UnaryFunction::Gelu : UnaryFunction::GeluTanh, call.input(0));
}

Value hard_sigmoid(const Call& call) {
  return lower::hard_sigmoid(call.input(0), call.real("alpha", 0.2F), call.real("beta", 0.5F));
}

Value selu(const Call& call) {
  return lower::elu(call.input(0), call.real("alpha", 1.67326319F)) *
         call.real("gamma", 1.05070102F);
}

Value shrink(const Call& call) {
  return lower::shrink(call.input(0), call.real("lambd", 0.5F), call.real("bias", 0));
}

Value swish(const Call& call) { return lower::swish(call.input(0), call.real("alpha", 1)); }

Value plain_softmax(Value x, int axis) { return softmax(x, axis); }
Value log_softmax(Value x, int axis) { return softmax(x, axis, true); }

Value hardmax(Value x, int axis) {
  const Value first = reduce(Reduction::ArgMax, x, {axis}, false);
  return cast(lower::one_hot(first, x.size(axis), axis), x.dtype());
}

/// Before opset 13, the axes from `axis` on count as one.
template <Value (*kFunction)(Value, int)>
Value over_axis(const Call& call) {
  const Value x = call.input(0);
  const bool joins = call.opset() < 13;
  const int axis = normalize_axis(call.integer("axis", joins && x.rank() > 1 ? 1 : -1), x.rank());
  if (!joins || axis == x.rank() - 1) return kFunction(x, axis);
  return reshape(kFunction(lower::flatten_at(x, axis), 1), x.shape());
}

}  // namespace

Operators activation_operators() {
  return {
      {"Celu", celu},
      {"Clip", clip},
      {"Elu", [](const Call& c) { return lower::elu(c.input(0), c.real("alpha", 1)); }},
      {"GeGLU", [](const Call& c) { return gelu(c) * c.input(1); }},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", direct<UnaryFunction::HardSwish>},
      {"Hardmax", over_axis<hardmax>},
      {"LeakyRelu",
       [](const Call& c) { return lower::leaky_relu(c.input(0), c.real("alpha", 0.01F)); }},
      {"LogSoftmax", over_axis<log_softmax>},
      {"Mish", direct<lower::mish>},
      {"PRelu", direct<BinaryFunction::Prelu>, 7},
      {"Relu", direct<lower::relu>},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", direct<UnaryFunction::Sigmoid>},
      {"Softmax", over_axis<plain_softmax>},
      {"Softplus", direct<lower::softplus>},
      {"Softsign", direct<lower::softsign>},
      {"SwiGLU", [](const Call& c) { return swish(c) * c.input(1); }},
      {"Swish", swish},
      {"Tanh", direct<UnaryFunction::Tanh>},
      {"ThresholdedRelu",
       [](const Call& c) { return lower::threshold(c.input(0), c.real("alpha", 1), 0); }},
  };
}

}  // namespace rt::converter::onnx
