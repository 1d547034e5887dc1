#include "converter/frontends/onnx/quantized.h"

#include "converter/frontends/onnx/window.h"
#include "converter/lower/quantization.h"

namespace rt::converter::onnx {
namespace {

/// A graph holds integers that are narrower than a byte in bytes.
lower::Target target_of(ElementType type) {
  switch (type) {
    case ElementType::UInt4: return {DType::UInt8, Range{0, 15}};
    case ElementType::Int4: return {DType::Int8, Range{-8, 7}};
    case ElementType::UInt2: return {DType::UInt8, Range{0, 3}};
    case ElementType::Int2: return {DType::Int8, Range{-2, 1}};
    default: return {dtype_of(type)};
  }
}

}  // namespace

Value real_input(const Call& call, size_t index, int64_t axis) {
  return lower::dequantize_linear(call.input(index), call.input(index + 1),
                                  call.optional_input(index + 2), axis);
}

Value quantized_result(const Call& call, Value y, size_t index, DType dtype) {
  const Value zero = call.optional_input(index + 1);
  return lower::quantize_linear(y, call.input(index), zero, {zero ? zero.dtype() : dtype});
}

Value quantize_linear(const Call& call) {
  const Value zero = call.optional_input(2);
  auto type = static_cast<ElementType>(call.integer("output_dtype", 0));
  if (type == ElementType::Undefined) type = zero ? call.element_type(2) : ElementType::UInt8;
  return lower::quantize_linear(call.input(0), call.input(1), zero, target_of(type),
                                call.integer("axis", 1), call.integer("block_size", 0));
}

Value dequantize_linear(const Call& call) {
  const Value x = call.input(0);
  const Value scale = call.input(1);
  const Value zero = call.optional_input(2);
  // Floats of 8 bits or fewer have been read as float32.
  if (is_float(x.dtype()) && scale.shape().elements() == 1) {
    return (zero ? x - reshape(zero, {}) : x) * reshape(scale, {});
  }
  return lower::dequantize_linear(x, scale, zero, call.integer("axis", 1),
                                  call.integer("block_size", 0));
}

Value quantized_conv(const Call& call, Value x) {
  const Value weights = real_input(call, 3, 0);
  Value bias = call.optional_input(8);
  if (bias) bias = lower::dequantize_linear(bias, call.input(1) * call.input(4), {}, 0);
  const Value y =
      lower::convolution(x, weights, bias, read_window(call, x, weights), call.integer("group", 1));
  return quantized_result(call, y, 6, call.input(0).dtype());
}

}  // namespace rt::converter::onnx
