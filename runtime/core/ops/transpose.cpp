#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  const auto axes = elements_of(node.attributes().axes());
  Sizes result;
  unsigned seen = 0;
  for (const auto axis : axes) {
    if (axis < 0 || static_cast<size_t>(axis) >= x.rank()) break;
    seen |= 1U << axis;
    result.push_back(x.shape[axis]);
  }
  RT_REQUIRE(axes.size() == x.rank() && seen + 1 == 1U << x.rank(),
             "the axes are no permutation of those of {}", x.shape);
  node.give(x.dtype, result);
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  const auto axes = elements_of(call.attributes().axes());
  const kernels::StridedCopy straight = block_copy(call.input(0), y, y.shape);
  kernels::StridedCopy job = straight;
  for (size_t i = 0; i < axes.size(); ++i) job.axes[i].from_step = straight.axes[axes[i]].from_step;
  kernels::copy(call.context(), job);
  return {};
}

}  // namespace

extern const Operator kTranspose = {.shape = shape, .run = run};

}  // namespace rt::ops
