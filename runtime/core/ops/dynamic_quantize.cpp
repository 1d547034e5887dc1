// Float to uint8, with the scale and zero point that span 0 and each group's values. An axis of 0
// makes one group, and one equal to the rank a group of each element. A group with a NaN or an
// infinity gets the scale NaN.
#include "kernels/drivers/quantize.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::Float32));
  RT_TRY(check_axis(node.attributes(), x.rank() + 1));
  const Size groups = x.shape.elements(0, static_cast<size_t>(node.attributes().axis()));
  node.give(DType::UInt8, x.shape);
  node.give(DType::Float32, {groups});
  node.give(DType::UInt8, {groups});
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const auto axis = static_cast<size_t>(call.attributes().axis());
  kernels::dynamic_quantize(call.context(), {.x = x.as<float>(),
                                             .y = call.output(0).as<uint8_t>(),
                                             .rows = x.elements(0, axis),
                                             .count = x.elements(axis),
                                             .scales = call.output(1).as<float>(),
                                             .zero_points = call.output(2).as<uint8_t>(),
                                             .divide = call.attributes().divide()});
  return {};
}

}  // namespace

extern const Operator kDynamicQuantize = {.shape = shape, .run = run};

}  // namespace rt::ops
