#include <cmath>

#include "converter/frontends/onnx/operators.h"
#include "converter/lower/einsum.h"

namespace rt::converter::onnx {
namespace {

Value scaled(Value x, float factor) {
  if (is_float(x.dtype())) return x * factor;
  // A whole factor keeps integers exact that a float cannot hold.
  if (factor == std::floor(factor))
    return x * cast(scalar(x.graph(), factor, DType::Int64), x.dtype());
  return cast(cast(x, DType::Float32) * factor, x.dtype());
}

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
      {"Einsum", [](const Call& c) { return lower::einsum(c.text("equation"), c.inputs()); }},
      {"Gemm", gemm, Inert{"broadcast"}},
      {"MatMul", direct<matmul>},
  };
}

}  // namespace rt::converter::onnx
