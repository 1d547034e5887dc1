// Each entry along an axis is a weighted sum of entries of x. No index is negative.
//
// From format 2 on, x may also be uint8, which gives uint16, or uint16, which gives uint8. These
// are the two passes of kernels/drivers/resample.h, and the second has its int32 offset as input 3.
#include "kernels/drivers/resample.h"

#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type x = node.input(0);
  const Sizes taps = node.input(1).shape;
  const bool fixed = (x.dtype == DType::UInt8 || x.dtype == DType::UInt16) && taps.rank() == 2 &&
                     may_equal(taps[1], 2);
  if (!fixed) RT_TRY(check_dtype(x.dtype, DType::Float32));
  RT_TRY(check_axis(node.attributes(), x.rank()));
  RT_REQUIRE(taps.rank() == 2 && may_be_at_most(1, taps[1]),
             "the indices are {}, not a matrix with a column for each tap", taps);
  RT_TRY(check_optional(node, 1, "the index", {DType::Int32, taps}));
  RT_TRY(check_optional(node, 2, "the weight", {fixed ? DType::UInt16 : DType::Float32, taps}));
  if (fixed) {
    RT_TRY(check_optional(node, 3, "the offset", {DType::Int32, {}}));
    x.dtype = x.dtype == DType::UInt8 ? DType::UInt16 : DType::UInt8;
  }
  x.shape[static_cast<size_t>(node.attributes().axis())] = taps[0];
  node.give(x);
  return {};
}

Size steps(const Call& call) {
  return Size(call.output(0).shape.elements()) * call.input(1).shape[1];
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand indices = call.input(1);
  const auto axis = static_cast<size_t>(call.attributes().axis());
  for (const int64_t index : std::span(indices.as<int32_t>(), indices.elements())) {
    RT_REQUIRE(index >= 0 && index < x.shape[axis], "index {} is outside an axis of size {}", index,
               x.shape[axis]);
  }
  const bool has_offset = x.dtype == DType::UInt16 && call.has(3);
  kernels::resample(call.context(), {.type = element_of(x.dtype),
                                     .x = x.data,
                                     .y = call.output(0).data,
                                     .indices = indices.as<int32_t>(),
                                     .weights = call.input(2).data,
                                     .outer = x.elements(0, axis),
                                     .inputs = x.size(axis),
                                     .outputs = indices.size(0),
                                     .inner = x.elements(axis + 1),
                                     .taps = indices.size(1),
                                     .offset = has_offset ? *call.input(3).as<int32_t>() : 0});
  return {};
}

}  // namespace

extern const Operator kResample = {
    .required_inputs = 3, .shape = shape, .steps = steps, .run = run};

}  // namespace rt::ops
