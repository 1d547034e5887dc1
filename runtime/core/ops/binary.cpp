// A function of two broadcast operands, then a clamp that keeps NaN. With `quantization` they and
// the result are uint8 that stand for real numbers. Plain integers wrap around and are not clamped.
#include <array>

#include "kernels/drivers/elementwise.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/table.h"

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

std::array<kernels::ByteScale, 3> scales_of(const schema::Attributes& attributes) {
  return {byte_scale_of(attributes, 0), byte_scale_of(attributes, 1), byte_scale_of(attributes, 2)};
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
    kernels::quantized_binary(call.context(), function, array_of(a), array_of(b),
                              scales_of(attributes), bounds, y.as<uint8_t>());
  }
  return {};
}

Status shape_of_bytes(Signature& node) {
  RT_TRY(shape(node));
  if (is_byte_arithmetic(node.attributes())) return {};
  return error(Code::Unsupported,
               "this build only adds, subtracts and multiplies quantized values");
}

Status run_on_bytes(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  kernels::binary_bytes(call.context(), static_cast<kernels::Binary>(attributes.binary()),
                        array_of(call.input(0)), array_of(call.input(1)), scales_of(attributes),
                        {attributes.min(), attributes.max()}, call.output(0).as<uint8_t>());
  return {};
}

}  // namespace

bool is_byte_arithmetic(const schema::Attributes& attributes) {
  return !quantization_of(attributes).empty() &&
         kernels::fits_binary_bytes(static_cast<kernels::Binary>(attributes.binary()),
                                    scales_of(attributes), {attributes.min(), attributes.max()});
}

extern const Operator kBinary = {
    .required_inputs = 2, .in_place = 0b11, .shape = shape, .run = run};
extern const Operator kByteBinary = {
    .required_inputs = 2, .in_place = 0b11, .shape = shape_of_bytes, .run = run_on_bytes};

}  // namespace rt::ops
