// Takes each element from a where the condition holds, and otherwise from b.
#include "kernels/drivers/elementwise.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type condition = node.input(0);
  const Type a = node.input(1);
  const Type b = node.input(2);
  RT_REQUIRE(condition.dtype == DType::Bool, "the condition is {}, not bool", condition.dtype);
  RT_REQUIRE(a.dtype == b.dtype, "takes choices of one type, not {} and {}", a.dtype, b.dtype);
  Sizes result = condition.shape;
  RT_TRY(broadcast(result, a.shape));
  RT_TRY(broadcast(result, b.shape));
  node.give(a.dtype, result);
  return {};
}

Status run(const Call& call) {
  kernels::select(call.context(), array_of(call.input(0)), array_of(call.input(1)),
                  array_of(call.input(2)), call.output(0).data);
  return {};
}

}  // namespace

extern const Operator kSelect = {
    .required_inputs = 3, .in_place = 0b111, .shape = shape, .run = run};

}  // namespace rt::ops
