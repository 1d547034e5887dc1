#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  const Sizes target = sizes_as_shape(node);
  bool fits = target.rank() == x.rank();
  for (size_t axis = 0; fits && axis < x.rank(); ++axis) {
    fits = may_equal(x.shape[axis], 1) || may_equal(x.shape[axis], target[axis]);
  }
  RT_REQUIRE(fits, "cannot broadcast {} to {}", x.shape, target);
  node.give(x.dtype, target);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand y = call.output(0);
  kernels::StridedCopy job = block_copy(x, y, y.shape);
  for (size_t axis = 0; axis < y.rank(); ++axis) {
    if (x.shape[axis] == 1) job.axes[axis].from_step = 0;
  }
  kernels::copy(call.context(), job);
  return {};
}

}  // namespace

extern const Operator kExpand = {.shape = shape, .run = run};

}  // namespace rt::ops
