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

Value elu(const Call& call) { return lower::elu(call.input(0), call.real("alpha", 1)); }

Value gelu(const Call& call) {
  const bool exact = call.choice("approximate", {"none", "tanh"}) == 0;
  return unary(exact ? UnaryFunction::Gelu : UnaryFunction::GeluTanh, call.input(0));
}

Value hard_sigmoid(const Call& call) {
  return lower::hard_sigmoid(call.input(0), call.real("alpha", 0.2F), call.real("beta", 0.5F));
}

Value leaky_relu(const Call& call) {
  return lower::leaky_relu(call.input(0), call.real("alpha", 0.01F));
}

Value prelu(const Call& call) {
  return binary(BinaryFunction::Prelu, call.input(0), call.input(1));
}

Value selu(const Call& call) {
  return lower::elu(call.input(0), call.real("alpha", 1.67326319F)) *
         call.real("gamma", 1.05070102F);
}

Value shrink(const Call& call) {
  return lower::shrink(call.input(0), call.real("lambd", 0.5F), call.real("bias", 0));
}

Value swish(const Call& call) { return lower::swish(call.input(0), call.real("alpha", 1)); }

Value swiglu(const Call& call) { return swish(call) * call.input(1); }
Value geglu(const Call& call) { return gelu(call) * call.input(1); }

Value thresholded_relu(const Call& call) {
  return lower::threshold(call.input(0), call.real("alpha", 1), 0);
}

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
      {"Elu", elu},
      {"GeGLU", geglu},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", of_one<UnaryFunction::HardSwish>},
      {"Hardmax", over_axis<hardmax>},
      {"LeakyRelu", leaky_relu},
      {"LogSoftmax", over_axis<log_softmax>},
      {"Mish", of_one<lower::mish>},
      {"PRelu", prelu, 7},
      {"Relu", of_one<lower::relu>},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", of_one<UnaryFunction::Sigmoid>},
      {"Softmax", over_axis<plain_softmax>},
      {"Softplus", of_one<lower::softplus>},
      {"Softsign", of_one<lower::softsign>},
      {"SwiGLU", swiglu},
      {"Swish", swish},
      {"Tanh", of_one<UnaryFunction::Tanh>},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace rt::converter::onnx
