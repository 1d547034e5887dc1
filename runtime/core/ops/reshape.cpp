// The planner gives a Reshape the bytes of its input wherever it can, and then it costs nothing.
#include <cstring>

#include "runtime/core/ops/views.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  const Sizes target = sizes_as_shape(node);
  RT_REQUIRE(may_equal(x.shape.elements(), target.elements()), "cannot reshape {} to {}", x.shape,
             target);
  node.give(x.dtype, target);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const Operand y = call.output(0);
  if (y.data != x.data) std::memcpy(y.data, x.data, y.bytes());
  return {};
}

}  // namespace

extern const Operator kReshape = {.in_place = 1, .shape = shape, .run = run};

}  // namespace rt::ops
