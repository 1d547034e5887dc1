// Standard operators that ONNX Runtime's optimizers have joined into one node.
#include "converter/frontends/onnx/operators.h"
#include "converter/lower/elementwise.h"

namespace rt::converter::onnx {
namespace {

/// Reads the node as the operator `name` of the default domain.
Value as_standard(const Call& call, const std::string& name) {
  return find_operator({.domain = "", .name = name}, {{"", INT64_MAX}})->lower(call).front().tensor;
}

/// `parameters` are those of the activation's own operator, in its order.
Value activate(const Call& call, Value x, const std::vector<float>& parameters) {
  const std::string name = call.text("activation", "");
  const auto parameter = [&](size_t index) {
    if (index >= parameters.size()) fail("its activation {} lacks a parameter", name);
    return parameters[index];
  };
  if (name.empty()) return x;
  if (name == "Clip") return clamp(x, parameter(0), parameter(1));
  if (name == "Elu") return lower::elu(x, parameter(0));
  if (name == "HardSigmoid") return lower::hard_sigmoid(x, parameter(0), parameter(1));
  if (name == "HardSwish") return unary(UnaryFunction::HardSwish, x);
  if (name == "LeakyRelu") return lower::leaky_relu(x, parameter(0));
  if (name == "Relu") return lower::relu(x);
  if (name == "Selu") return lower::elu(x, parameter(0)) * parameter(1);
  if (name == "Sigmoid") return unary(UnaryFunction::Sigmoid, x);
  if (name == "Softplus") return lower::softplus(x);
  if (name == "Softsign") return lower::softsign(x);
  if (name == "Tanh") return unary(UnaryFunction::Tanh, x);
  if (name == "ThresholdedRelu") return lower::threshold(x, parameter(0), 0);
  fail("its activation {} is not supported; convert the model from before its optimization", name);
}

Value fused_conv(const Call& call) {
  const Value y = lower::add_optional(as_standard(call, "Conv"), call.optional_input(3));
  const Attribute* parameters = call.attribute("activation_params");
  return activate(call, y, parameters != nullptr ? parameters->floats : std::vector<float>());
}

Value fused_gemm(const Call& call) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (call.attribute(name) != nullptr) parameters.push_back(call.real(name));
  }
  return activate(call, as_standard(call, "Gemm"), parameters);
}

Value fused_matmul(const Call& call) {
  const auto operand = [&](size_t index, const std::string& letter) {
    Value x = call.input(index);
    if (call.flag("transBatch" + letter)) x = move_axis(x, 0, -2);
    return call.flag("trans" + letter) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  return matmul(operand(0, "A"), operand(1, "B")) * call.real("alpha", 1);
}

template <UnaryFunction kFunction>
Value after_bias(const Call& call) {
  return unary(kFunction, lower::add_optional(call.input(0), call.optional_input(1)));
}

/// The form that is not centered is RMS norm, and has no input for a shift.
template <bool kCentered>
Values skip_norm(const Call& call) {
  const Value bias = call.optional_input(kCentered ? 4 : 3);
  const Value sum = lower::add_optional(call.input(0), bias) + call.input(1);
  const Value shift = kCentered ? call.optional_input(3) : Value();
  const float epsilon = call.real("epsilon", 1e-12F);
  return {layer_norm(sum, -1, call.input(2), shift, epsilon, kCentered), {}, {}, sum};
}

}  // namespace

Operators microsoft_fused_operators() {
  return {
      {"BiasGelu", after_bias<UnaryFunction::Gelu>},
      {"FastGelu", after_bias<UnaryFunction::GeluTanh>},
      {"FusedConv", fused_conv},
      {"FusedGemm", fused_gemm},
      {"FusedMatMul", fused_matmul},
      {"Gelu", direct<UnaryFunction::Gelu>},
      {"QuickGelu",
       [](const Call& c) { return lower::swish(c.input(0), c.real("alpha", 1.702F)); }},
      {"SimplifiedLayerNormalization",
       +[](const Call& call) { return as_standard(call, "RMSNormalization"); },
       Inert{"stash_type"}},
      {"SkipLayerNormalization", skip_norm<true>},
      {"SkipSimplifiedLayerNormalization", skip_norm<false>},
  };
}

}  // namespace rt::converter::onnx
