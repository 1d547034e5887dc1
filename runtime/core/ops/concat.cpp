#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type first = node.input(0);
  RT_TRY(check_axis(node.attributes(), first.rank()));
  const auto axis = static_cast<size_t>(node.attributes().axis());
  Type y = first;
  for (size_t i = 1; i < node.input_count(); ++i) {
    RT_REQUIRE(node.has(i), "input {} is missing", i);
    const Type part = node.input(i);
    Sizes expected = first.shape;
    expected[axis] = part.shape[axis];
    RT_REQUIRE(part.dtype == first.dtype && may_equal(part.shape, expected),
               "cannot join {}{} to {}{} along axis {}", part.dtype, part.shape, first.dtype,
               first.shape, axis);
    y.shape[axis] = y.shape[axis] + part.shape[axis];
  }
  node.give(y);
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  const auto axis = static_cast<size_t>(call.attributes().axis());
  ptrdiff_t position = 0;
  for (size_t i = 0; i < call.input_count(); ++i) {
    const Operand part = call.input(i);
    kernels::StridedCopy job = block_copy(part, y, part.shape);
    job.to += position * job.axes[axis].to_step;
    kernels::copy(call.context(), job);
    position += static_cast<ptrdiff_t>(part.shape[axis]);
  }
  return {};
}

}  // namespace

extern const Operator kConcat = {.shape = shape, .run = run};

}  // namespace rt::ops
