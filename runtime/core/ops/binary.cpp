// A function of two broadcast operands, then a clamp that keeps NaN. With `quantization` they and
// the result are uint8 that stand for real numbers. Plain integers wrap around and are not clamped.
#include "kernels/drivers/elementwise.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const auto function = static_cast<kernels::Binary>(node.attributes().binary());
  const Type a = node.input(0);
  const Type b = node.input(1);
  RT_REQUIRE(a.dtype == b.dtype, "takes operands of one type, not {} and {}", a.dtype, b.dtype);
  RT_TRY(check_computable(a.dtype));
  RT_REQUIRE(a.dtype != DType::Float32 || function < kernels::Binary::And,
             "a bitwise function takes integers, not float32");
  if (!quantization_of(node.attributes()).empty()) {
    RT_TRY(check_quantization(node.attributes(), 3));
    RT_TRY(check_dtype(a.dtype, DType::UInt8));
    RT_REQUIRE(function <= kernels::Binary::Prelu, "only arithmetic can be quantized");
  }
  Sizes result = a.shape;
  RT_TRY(broadcast(result, b.shape));
  node.give(kernels::is_comparison(function) ? DType::Bool : a.dtype, result);
  return {};
}

Status run(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  const auto function = static_cast<kernels::Binary>(attributes.binary());
  const kernels::Interval bounds{attributes.min(), attributes.max()};
  const Operand a = call.input(0);
  const Operand b = call.input(1);
  const Operand y = call.output(0);
  if (quantization_of(attributes).empty()) {
    RT_REQUIRE(kernels::binary(call.context(), function, array_of(a), array_of(b), bounds, y.data),
               "integer division by zero");
  } else {
    const kernels::ByteScale scales[] = {byte_scale_of(attributes, 0), byte_scale_of(attributes, 1),
                                         byte_scale_of(attributes, 2)};
    kernels::quantized_binary(call.context(), function, array_of(a), array_of(b), scales, bounds,
                              y.as<uint8_t>());
  }
  return {};
}

}  // namespace

extern const Operator kBinary = {
    .required_inputs = 2, .in_place = 0b11, .shape = shape, .run = run};

}  // namespace rt::ops
