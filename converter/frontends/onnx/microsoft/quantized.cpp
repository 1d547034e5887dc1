// What ONNX Runtime's quantizer and optimizer write.
#include "converter/frontends/onnx/quantized.h"

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

/// The result of an operator of one quantized input.
Value result_of_one(const Call& call, Value y) {
  return quantized_result(call, y, 3, call.input(0).dtype());
}

/// Applies a function of a tensor that has its channels first, whatever the node's layout.
Value over_image(const Call& call, Value x, const std::function<Value(Value)>& function) {
  if (!call.flag("channels_last")) return function(x);
  return move_axis(function(move_axis(x, -1, 1)), 1, -1);
}

template <BinaryFunction kFunction>
Value arithmetic(const Call& call) {
  const Value y = binary(kFunction, real_input(call, 0), real_input(call, 3));
  return quantized_result(call, y, 6, call.input(0).dtype());
}

Value leaky_relu(const Call& call) {
  return result_of_one(call, lower::leaky_relu(real_input(call, 0), call.real("alpha", 0.01F)));
}

Value sigmoid(const Call& call) {
  return result_of_one(call, unary(UnaryFunction::Sigmoid, real_input(call, 0)));
}

Value qlinear_softmax(const Call& call) {
  const Value x = real_input(call, 0);
  const bool flattens = call.integer("opset") < 13;
  const int axis = normalize_axis(call.integer("axis", flattens ? 1 : -1), x.rank());
  const Value y =
      flattens ? reshape(softmax(lower::flatten_at(x, axis), 1), x.shape()) : softmax(x, axis);
  // ONNX Runtime multiplies by a whole number.
  const Value scale = 1 / unary(UnaryFunction::Floor, 1 / call.input(3));
  return lower::quantize_linear(y, scale, call.optional_input(4), {call.input(0).dtype()});
}

Value join(const Call& call) {
  Values parts;
  for (size_t i = 2; call.optional_input(i); i += 3) parts.push_back(real_input(call, i));
  return quantized_result(call, concat(parts, call.integer("axis")), 0, call.input(2).dtype());
}

Value where(const Call& call) {
  const Value y = select(call.input(0), real_input(call, 1), real_input(call, 4));
  return quantized_result(call, y, 7, call.input(1).dtype());
}

Value average_pool(const Call& call) {
  const lower::Pooling pooling = {.reduction = Reduction::Mean,
                                  .ceil_mode = call.flag("ceil_mode"),
                                  .count_padding = call.flag("count_include_pad")};
  return over_image(call, real_input(call, 0), [&](Value x) {
    return result_of_one(call, lower::pool(x, read_window(call, x), pooling));
  });
}

Value global_average_pool(const Call& call) {
  return over_image(call, real_input(call, 0), [&](Value x) {
    return result_of_one(call, reduce(Reduction::Mean, x, lower::axes_between(2, x.rank()), true));
  });
}

Value max_pool(const Call& call) {
  const Value x = move_axis(call.input(0), -1, 1);
  const Value y = lower::pool(x, read_window(call, x), {.ceil_mode = call.flag("ceil_mode")});
  return move_axis(y, 1, -1);
}

Value conv(const Call& call) {
  return over_image(call, real_input(call, 0), [&](Value x) { return quantized_conv(call, x); });
}

Value gemm(const Call& call) {
  const bool transposed = call.flag("transB");
  const Value a = real_input(call, 0);
  const Value b = real_input(call, 3, transposed ? 0 : 1);
  if (a.rank() != 2 || b.rank() != 2) {
    fail("needs two matrices, not {} and {}", to_string(a.shape()), to_string(b.shape()));
  }
  Value bias = call.optional_input(6);
  if (bias) {
    const Sizes row = {1, b.size(transposed ? 0 : 1)};
    bias = expand(bias, lower::broadcast_shape(bias.shape(), row));
    bias = lower::dequantize_linear(bias, call.input(1) * call.input(4), {}, 1);
  }
  const Value y = linear(call.flag("transA") ? transpose(a, {1, 0}) : a,
                         transposed ? b : transpose(b, {1, 0}), bias) *
                  call.real("alpha", 1);
  return call.optional_input(7) ? quantized_result(call, y, 7, call.input(0).dtype()) : y;
}

Value dynamic_matmul(const Call& call) {
  const Values a = lower::quantize_dynamically(call.input(0));
  const Value y = matmul(lower::dequantize_linear(a[0], a[1], a[2]), real_input(call, 1, -1));
  return lower::add_optional(y, call.optional_input(4));
}

Value matmul_to_float(const Call& call) {
  const auto operand = [&](size_t index, int64_t axis) {
    return lower::dequantize_linear(call.input(index), call.input(2 + index),
                                    call.optional_input(4 + index), axis);
  };
  return lower::add_optional(matmul(operand(0, -2), operand(1, -1)), call.optional_input(6));
}

}  // namespace

Operators microsoft_quantized_operators() {
  return {
      {"DequantizeLinear", dequantize_linear, Inert{"axis block_size output_dtype"}},
      {"DynamicQuantizeMatMul", dynamic_matmul},
      {"MatMulIntegerToFloat", matmul_to_float},
      {"NhwcMaxPool", max_pool, Inert{"storage_order"}},
      {"QGemm", gemm},
      {"QLinearAdd", arithmetic<BinaryFunction::Add>},
      {"QLinearAveragePool", average_pool},
      {"QLinearConcat", join},
      {"QLinearConv", conv},
      {"QLinearGlobalAveragePool", global_average_pool},
      {"QLinearLeakyRelu", leaky_relu},
      {"QLinearMul", arithmetic<BinaryFunction::Mul>},
      {"QLinearSigmoid", sigmoid},
      {"QLinearSoftmax", qlinear_softmax},
      {"QLinearWhere", where},
      {"QuantizeLinear", quantize_linear, Inert{"saturate precision"}},
  };
}

}  // namespace rt::converter::onnx
