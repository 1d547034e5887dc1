#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/quantization.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

/// The files hold zero points as int64, and the passes expect the type of the bytes.
Value zero_point(const Call& call, DType dtype) {
  return call.has(2) ? cast(call.tensor(2), dtype) : Value();
}

Value quantize_to_range(const Call& call) {
  const lower::Target target = {
      .dtype = call.dtype(),
      .range = Range{call.integer("quant_min"), call.integer("quant_max")},
      .divide = false};
  return lower::quantize_linear(call.self(), call.tensor(1), zero_point(call, target.dtype), target,
                                call.integer("axis", 0));
}

Value to_real(const Call& call) {
  return lower::dequantize_linear(call.self(), call.tensor(1),
                                  zero_point(call, call.self().dtype()), call.integer("axis", 0));
}

/// The scale and zero point that span 0 and all of the input.
template <bool kSymmetric>
Values choose_qparams(const Call& call) {
  const Value x = lower::flatten(call.self());
  const auto first = static_cast<float>(call.integer(1));
  const auto last = static_cast<float>(call.integer(2));
  const Value low = clamp(reduce(Reduction::Min, x, {0}, true), -INFINITY, 0);
  const Value high = clamp(reduce(Reduction::Max, x, {0}, true), 0, INFINITY);
  const Value span = kSymmetric ? lower::maximum(0 - low, high) * 2 : high - low;
  const Value scale = clamp(span / (last - first), call.real("eps", 0), INFINITY);
  if (kSymmetric) {
    const bool is_unsigned = dtype_from(call.integer("dtype")) == DType::UInt8;
    return {scale, size_vector(call.graph(), {is_unsigned ? 128 : 0})};
  }
  return {scale, clamp(first - unary(UnaryFunction::Round, low / scale), first, last)};
}

}  // namespace

Operators quantized_operators() {
  return {
      {"quantized_decomposed.quantize_per_tensor quantized_decomposed.quantize_per_channel",
       quantize_to_range},
      {"quantized_decomposed.dequantize_per_tensor quantized_decomposed.dequantize_per_channel",
       to_real, Inert{"quant_min quant_max"}},
      {"quantized_decomposed.choose_qparams", choose_qparams<false>},
      {"quantized_decomposed.choose_qparams_symmetric", choose_qparams<true>},
  };
}

}  // namespace rt::converter::pt2
