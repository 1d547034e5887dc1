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

// Quantization-aware training rounds to integers and back. The passes keep those integers.

struct Rounding {
  Value scale, zero_point;
  Range range;
  int64_t axis = 0;
};

Rounding read_rounding(const Call& call, Key axis = "axis") {
  return {call.tensor("scale"),
          call.tensor("zero_point"),
          {call.integer("quant_min"), call.integer("quant_max")},
          call.integer(axis, 0)};
}

DType narrowest_type(Range range) {
  const auto fits = [&](int64_t min, int64_t max) { return range.min >= min && range.max <= max; };
  if (fits(0, UINT8_MAX)) return DType::UInt8;
  if (fits(INT8_MIN, INT8_MAX)) return DType::Int8;
  if (fits(0, UINT16_MAX)) return DType::UInt16;
  return fits(INT16_MIN, INT16_MAX) ? DType::Int16 : DType::Int32;
}

Value rounded(Value x, const Rounding& how) {
  if (is_float(how.zero_point.dtype())) {
    // Such a zero point is added before rounding, and need not be whole.
    const int axis = normalize_axis(how.axis, x.rank());
    const Value scale = lower::along_axis(how.scale, axis, x.rank());
    const Value zero = lower::along_axis(how.zero_point, axis, x.rank());
    const Value steps = unary(UnaryFunction::Round, x * (1 / scale) + zero);
    return (clamp(steps, static_cast<float>(how.range.min), static_cast<float>(how.range.max)) -
            zero) *
           scale;
  }
  const lower::Target target = {narrowest_type(how.range), how.range, false};
  const Value zero = cast(how.zero_point, target.dtype);
  return lower::dequantize_linear(lower::quantize_linear(x, how.scale, zero, target, how.axis),
                                  how.scale, zero, how.axis);
}

bool is_on(const Call& call, Key flag) { return call.number(flag, 1) != 0; }

Value fake_quantize(const Call& call) {
  const Rounding how = read_rounding(call);
  return is_on(call, "fake_quant_enabled") ? rounded(call.self(), how) : call.self();
}

/// The zero point is trained as a float.
Value learned_fake_quantize(const Call& call) {
  Rounding how = read_rounding(call);
  const Value whole = unary(UnaryFunction::Round, cast(how.zero_point, DType::Float32));
  how.zero_point =
      cast(clamp(whole, static_cast<float>(how.range.min), static_cast<float>(how.range.max)),
           DType::Int64);
  return rounded(call.self(), how);
}

/// It stores the scales that it works out, so those of its last run are the ones in use.
Value observed_fake_quantize(const Call& call) {
  const Rounding how = read_rounding(call, "ch_axis");
  if (!is_on(call, "fake_quant_on")) return call.self();
  if (is_on(call, "observer_on")) {
    fail(
        "its observer is on, and would move the scales in each run; call "
        "model.apply(torch.ao.quantization.disable_observer), and export again");
  }
  if (uniform_value(how.scale) == 1 && uniform_value(how.zero_point) == 0) {
    fail("it has no scales yet; run the model with fake quantization on, and export again");
  }
  return rounded(call.self(), how);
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
      {"fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine_cachemask "
       "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams fake_quantize_per_channel_affine "
       "fake_quantize_per_channel_affine_cachemask",
       fake_quantize},
      {"_fake_quantize_learnable_per_tensor_affine _fake_quantize_learnable_per_channel_affine",
       learned_fake_quantize, Inert{"grad_factor"}},
      {"fused_moving_avg_obs_fake_quant _fused_moving_avg_obs_fq_helper "
       "_fused_moving_avg_obs_fq_helper_functional",
       observed_fake_quantize,
       Inert{"self observer_on running_min running_max averaging_const per_row_fake_quant "
             "symmetric_quant"}},
  };
}

}  // namespace rt::converter::pt2
