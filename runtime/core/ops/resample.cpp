// Each entry along an axis is a weighted sum of entries of x. No index is negative.
#include "kernels/drivers/resample.h"

#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type x = node.input(0);
  const Sizes taps = node.input(1).shape;
  RT_REQUIRE(x.dtype == DType::Float32, "takes float32, not {}", x.dtype);
  RT_TRY(check_axis(node.attributes(), x.rank()));
  RT_REQUIRE(taps.rank() == 2 && may_be_at_most(1, taps[1]),
             "the indices are {}, not a matrix with a column for each tap", taps);
  RT_TRY(check_optional(node, 1, "the index", {DType::Int32, taps}));
  RT_TRY(check_optional(node, 2, "the weight", {DType::Float32, taps}));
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
  kernels::resample(call.context(), {.x = x.as<float>(),
                                     .y = call.output(0).as<float>(),
                                     .indices = indices.as<int32_t>(),
                                     .weights = call.input(2).as<float>(),
                                     .outer = x.elements(0, axis),
                                     .inputs = x.size(axis),
                                     .outputs = indices.size(0),
                                     .inner = x.elements(axis + 1),
                                     .taps = indices.size(1)});
  return {};
}

}  // namespace

extern const Operator kResample = {
    .required_inputs = 3, .shape = shape, .steps = steps, .run = run};

}  // namespace rt::ops
