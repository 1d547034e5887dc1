#include "converter/lower/quantization.h"

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/quantized.h"
#include "converter/frontends/onnx/window.h"
#include "converter/lower/shapes.h"

namespace rt::converter::onnx {
namespace {

Value conv_integer(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  const lower::Window window = read_window(call, x, weights);
  Value zeros = call.optional_input(3);
  if (zeros && zeros.rank() == 1) zeros = lower::along_axis(zeros, 0, weights.rank());
  const auto convolve = [&](Value a, Value b) {
    return lower::convolution(a, b, {}, window, call.integer("group", 1));
  };
  return lower::integer_product({x, call.optional_input(2)}, {weights, zeros},
                                weights.shape().elements(1), window.size() <= 2, convolve);
}

Value matmul_integer(const Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  Value zero = call.optional_input(2);
  // A vector runs down the rows.
  if (zero && zero.rank() == 1 && a.rank() > 1) zero = unsqueeze(zero, 1);
  return lower::integer_product({a, zero}, {b, call.optional_input(3)}, a.size(-1), b.rank() <= 2,
                                matmul);
}

Value qlinear_matmul(const Call& call) {
  const Value y = matmul(real_input(call, 0, -2), real_input(call, 3, -1));
  return quantized_result(call, y, 6, call.input(0).dtype());
}

}  // namespace

Operators quantization_operators() {
  return {
      {"ConvInteger", conv_integer},
      {"DequantizeLinear", dequantize_linear, Inert{"axis block_size output_dtype"}},
      {"DynamicQuantizeLinear",
       [](const Call& call) { return lower::quantize_dynamically(call.input(0)); }},
      {"MatMulInteger", matmul_integer},
      {"QLinearConv", [](const Call& call) { return quantized_conv(call, real_input(call, 0)); }},
      {"QLinearMatMul", qlinear_matmul},
      {"QuantizeLinear", quantize_linear, Inert{"saturate precision"}},
  };
}

}  // namespace rt::converter::onnx
