#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type y = node.input(0);
  RT_TRY(check_optional(node, 1, "the value", {y.dtype, {}}));
  RT_REQUIRE(node.size_count() == 2 * y.rank(), "needs two counts for each axis of {}", y.shape);
  for (size_t i = 0; i < node.size_count(); ++i) {
    RT_REQUIRE(may_be_at_most(0, node.size(i)), "cannot add {} elements", node.size(i));
    y.shape[i / 2] = y.shape[i / 2] + node.size(i);
  }
  node.give(y);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand y = call.output(0);
  // Each axis in turn fills its two margins and narrows the region to what lies between them.
  kernels::StridedCopy region = block_copy(x, y, y.shape);
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    kernels::StridedCopy margin = region;
    margin.from = call.input(1).as<std::byte>();
    for (kernels::StridedCopy::Axis& each : margin.axes) each.from_step = 0;
    const auto before = static_cast<ptrdiff_t>(call.size(2 * axis));
    margin.axes[axis].size = static_cast<size_t>(before);
    kernels::copy(call.context(), margin);

    region.to += before * region.axes[axis].to_step;
    region.axes[axis].size = x.size(axis);
    margin.to = region.to + static_cast<ptrdiff_t>(x.shape[axis]) * region.axes[axis].to_step;
    margin.axes[axis].size = static_cast<size_t>(call.size(2 * axis + 1));
    kernels::copy(call.context(), margin);
    if (x.shape[axis] == 0) return {};
  }
  kernels::copy(call.context(), region);
  return {};
}

}  // namespace

extern const Operator kPad = {.required_inputs = 2, .shape = shape, .run = run};

}  // namespace rt::ops
