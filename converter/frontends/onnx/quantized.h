// The operands of ONNX's operators on quantized tensors, which come with a scale and a zero point.
#pragma once

#include "converter/frontends/onnx/call.h"

namespace rt::converter::onnx {

/// Input `index` as floats, by the scale and the zero point that follow it.
Value real_input(const Call& call, size_t index, int64_t axis = 1);

/// Quantizes y by the scale at input `index` and the zero point after it. That gives the type too,
/// and without it `dtype` does.
Value quantized_result(const Call& call, Value y, size_t index, DType dtype);

Value quantize_linear(const Call& call);
Value dequantize_linear(const Call& call);
/// QLinearConv, for an x that has already been dequantized and has its channels first.
Value quantized_conv(const Call& call, Value x);

}  // namespace rt::converter::onnx
