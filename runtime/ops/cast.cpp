// Converts between any two types; kernels/drivers/cast.h has the rules.
#include "kernels/drivers/cast.h"
#include "runtime/ops/arrays.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  node.give(static_cast<DType>(node.attributes().dtype()), node.input(0).shape);
  return {};
}

Status run(const Call& call) {
  const Operand y = call.output(0);
  kernels::cast(call.context(), array_of(call.input(0)), element_of(y.dtype), y.data);
  return {};
}

}  // namespace

extern const Operator kCast = {.in_place = 0b1, .shape = shape, .run = run};

}  // namespace rt::ops
