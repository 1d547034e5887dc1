#include "converter/frontends/onnx/operators.h"
#include "converter/lower/einsum.h"

namespace rt::converter::onnx {
namespace {

Value scaled(Value x, float factor) {
  return factor == 1 ? x : cast(cast(x, DType::Float32) * factor, x.dtype());
}

Value einsum(const Call& call) { return lower::einsum(call.text("equation"), call.inputs()); }

Value gemm(const Call& call) {
  Value a = call.input(0);
  Value b = call.input(1);
  if (a.rank() == 0 || b.rank() != 2) {
    fail("needs two matrices, not {} and {}", to_string(a.shape()), to_string(b.shape()));
  }
  if (call.flag("transA")) a = move_axis(a, -1, -2);
  if (!call.flag("transB")) b = transpose(b, {1, 0});
  const Value y = scaled(linear(a, b, {}), call.real("alpha", 1));
  const Value c = call.optional_input(2);
  const float beta = call.real("beta", 1);
  return c && beta != 0 ? y + scaled(c, beta) : y;
}

}  // namespace

Operators product_operators() {
  return {
      {"Einsum", einsum},
      {"Gemm", gemm},
      {"MatMul", [](const Call& call) { return matmul(call.input(0), call.input(1)); }},
  };
}

}  // namespace rt::converter::onnx
