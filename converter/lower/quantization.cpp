#include "converter/lower/quantization.h"

#include <cmath>

#include "converter/error.h"
#include "converter/ir/integer_depth.h"
#include "converter/ir/signs.h"
#include "converter/lower/shapes.h"

namespace rt::converter::lower {
namespace {

bool is_byte(DType dtype) { return dtype == DType::UInt8 || dtype == DType::Int8; }

Range range_of_type(DType dtype) {
  switch (dtype) {
    case DType::UInt8: return {0, UINT8_MAX};
    case DType::Int8: return {INT8_MIN, INT8_MAX};
    case DType::UInt16: return {0, UINT16_MAX};
    case DType::Int16: return {INT16_MIN, INT16_MAX};
    case DType::Int32: return {INT32_MIN, INT32_MAX};
    default: fail("cannot quantize to {}; use integers of 8, 16 or 32 bits", name_of(dtype));
  }
}

/// A scale or zero point, in a shape that broadcasts to x.
Value broadcast_parameter(Value parameter, Value x, int64_t axis, int64_t block) {
  if (parameter.shape().elements() == 1) return reshape(parameter, {});
  if (block > 0) {
    const Value blocks = iota(x.graph(), x.size(axis)) / static_cast<double>(block);
    return gather(parameter, blocks, axis);
  }
  if (parameter.rank() != 1) return parameter;
  if (!may_equal(parameter.size(0), x.size(axis))) {
    fail("{} scales or zero points do not fit axis {} of {}", to_string(parameter.size(0)), axis,
         to_string(x.shape()));
  }
  return along_axis(parameter, normalize_axis(axis, x.rank()), x.rank());
}

/// In terms of uint8, if the whole tensor has one ordinary scale and one zero point.
std::optional<Quantization> per_tensor(Value scale, Value zero_point, DType dtype) {
  const double step = uniform_value(scale).value_or(0);
  const std::optional<double> zero = zero_point ? uniform_value(zero_point) : 0;
  if (!is_byte(dtype) || !zero || !std::isnormal(static_cast<float>(step)) || step < 0) return {};
  const double shifted = std::trunc(*zero) + (dtype == DType::Int8 ? 128 : 0);
  if (!(shifted >= 0 && shifted <= 255)) return {};
  return Quantization(static_cast<float>(step), static_cast<int>(shifted));
}

Value whole_numbers(Offset x, DType dtype) {
  return x.zero_point ? cast(x.values, dtype) - cast(x.zero_point, dtype) : cast(x.values, dtype);
}

Value real_numbers(Offset x, Value scale) {
  const DType exact = size_of(x.values.dtype()) > 2 ? DType::Int64 : DType::Float32;
  return cast(whole_numbers(x, exact), DType::Float32) * scale;
}

bool is_constant(Offset x) {
  return x.values.constant() != nullptr && (!x.zero_point || x.zero_point.constant() != nullptr);
}

/// The floats, marked as whole multiples of the scale.
Constant real_constant(Offset x, Value scale) {
  // A graph keeps all that it has folded, so this one is thrown away.
  Graph scratch;
  const auto copy = [&](Value v) { return v ? scratch.constant(v.shared_constant()) : v; };
  Constant real = *real_numbers({copy(x.values), copy(x.zero_point)}, copy(scale)).constant();
  const Value zeros = scratch.constant(Constant(real.dtype(), real.shape()));
  real.steps = (zeros + unary(UnaryFunction::Abs, copy(scale))).shared_constant();
  return real;
}

/// A scalar that fails the run unless all of x is finite. A Cast would hide a NaN as 0.
Value zero_if_finite(Value x) {
  const Quantization whole(1, 0);
  const Value sum = reduce(Reduction::Sum, reshape(x - x, {x.shape().elements()}), {0}, false);
  return dequantize(quantize(sum, whole), whole);
}

}  // namespace

Value dequantize_linear(Value x, Value scale, Value zero_point, int64_t axis, int64_t block) {
  if (is_float(x.dtype())) fail("it dequantizes integers, not {}", name_of(x.dtype()));
  scale = cast(broadcast_parameter(scale, x, axis, block), DType::Float32);
  if (zero_point) zero_point = broadcast_parameter(zero_point, x, axis, block);
  if (is_constant({x, zero_point}) && scale.constant() != nullptr) {
    return x.graph().constant(real_constant({x, zero_point}, scale));
  }
  const std::optional<Quantization> quantization = per_tensor(scale, zero_point, x.dtype());
  return quantization ? dequantize(to_unsigned(x), *quantization)
                      : real_numbers({x, zero_point}, scale);
}

Value quantize_linear(Value x, Value scale, Value zero_point, const Target& to, int64_t axis,
                      int64_t block) {
  x = cast(x, DType::Float32);
  scale = cast(broadcast_parameter(scale, x, axis, block), DType::Float32);
  if (zero_point) zero_point = broadcast_parameter(zero_point, x, axis, block);
  const Range all = range_of_type(to.dtype);
  const auto [min, max] = to.range.value_or(all);

  if (const std::optional<Quantization> quantization = per_tensor(scale, zero_point, to.dtype)) {
    const auto real = [&](int64_t q) {
      return static_cast<float>(q - all.min - quantization->zero_point()) * quantization->scale();
    };
    x = clamp(x, min > all.min ? real(min) : -INFINITY, max < all.max ? real(max) : INFINITY);
    const Value bytes = quantize(x, *quantization, to.divide);
    return to.dtype == DType::Int8 ? to_signed(bytes) : bytes;
  }
  Value y = unary(UnaryFunction::Round, to.divide ? x / scale : x * (1 / scale));
  Value offset = x.constant() != nullptr ? scalar_like(x, 0) : zero_if_finite(x);
  if (zero_point) offset = offset + cast(zero_point, DType::Float32);
  y = y + offset;
  return cast(clamp(y, static_cast<float>(min), static_cast<float>(max)), to.dtype);
}

std::vector<Value> quantize_dynamically(Value x, bool divide) {
  const std::vector<Value> parts = x.graph().add_node(
      {.op = Op::DynamicQuantize, .inputs = {x}, .attributes = {.divide = divide}});
  return {parts[0], reshape(parts[1], {}), reshape(parts[2], {})};
}

Value round_dynamically(Value x, int axis) {
  const std::vector<Value> parts =
      x.graph().add_node({.op = Op::DynamicQuantize, .inputs = {x}, .attributes = {.axis = axis}});
  Sizes shape = x.shape();
  for (int i = axis; i < x.rank(); ++i) shape[i] = 1;
  return real_numbers({parts[0], reshape(parts[2], shape)}, reshape(parts[1], shape));
}

Value integer_product(Offset a, Offset b, Size depth, bool packable,
                      const std::function<Value(Value, Value)>& multiply) {
  if (!is_byte(a.values.dtype()) || !is_byte(b.values.dtype())) {
    fail("it multiplies bytes, not {} by {}", name_of(a.values.dtype()), name_of(b.values.dtype()));
  }
  // Floats are exact where a pass turns the product back into integers, and for short sums.
  constexpr int64_t kExactInFloat = (1 << 24) / (255 * 255);
  const bool packs = packable && a.values.constant() == nullptr && is_constant(b) &&
                     (!a.zero_point || a.zero_point.shape().elements() == 1);
  if (range_of(depth).max > (packs ? kMaxIntegerDepth : kExactInFloat)) {
    return multiply(whole_numbers(a, DType::Int32), whole_numbers(b, DType::Int32));
  }
  const Value one = scalar(a.values.graph(), 1);
  const auto real = [&](Offset x) {
    const Value zero = x.zero_point ? with_rank(x.zero_point, x.values.rank()) : Value();
    return dequantize_linear(x.values, one, zero, 0);
  };
  return cast(multiply(real(a), real(b)), DType::Int32);
}

}  // namespace rt::converter::lower
