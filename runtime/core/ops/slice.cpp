#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type y = node.input(0);
  const auto steps = elements_of(node.attributes().strides());
  RT_REQUIRE(steps.size() == y.rank() && node.size_count() == 2 * y.rank(),
             "needs a start, a count and a step for each axis of {}", y.shape);
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    const Size first = node.size(2 * axis);
    const Size count = node.size(2 * axis + 1);
    const Size last = first + (count - 1) * steps[axis];
    const bool inside =
        may_be_at_most(0, min(first, last)) && may_be_at_most(max(first, last) + 1, y.shape[axis]);
    RT_REQUIRE(may_equal(count, 0) || inside, "elements {} to {} are outside an axis of size {}",
               first, last, y.shape[axis]);
    y.shape[axis] = count;
  }
  node.give(y);
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  const auto steps = elements_of(call.attributes().strides());
  kernels::StridedCopy job = block_copy(call.input(0), y, y.shape);
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    job.from += static_cast<ptrdiff_t>(call.size(2 * axis)) * job.axes[axis].from_step;
    // The step of a single element is unchecked, and unused.
    if (y.shape[axis] > 1) job.axes[axis].from_step *= steps[axis];
  }
  kernels::copy(call.context(), job);
  return {};
}

}  // namespace

extern const Operator kSlice = {.shape = shape, .run = run};

}  // namespace rt::ops
