// Softmax, or its logarithm, along the last axis. A row that is all -infinity gives NaN.
#include "kernels/drivers/normalize.h"
#include "runtime/core/ops/arrays.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_dtype(x.dtype, DType::Float32));
  RT_REQUIRE(x.rank() > 0, "needs an axis, which a scalar does not have");
  node.give(x);
  return {};
}

Status run(const Call& call) {
  const Operand x = call.input(0);
  const size_t last = x.rank() - 1;
  kernels::softmax(call.context(), x.as<float>(), call.output(0).as<float>(), x.elements(0, last),
                   x.size(last), call.attributes().logarithm());
  return {};
}

}  // namespace

extern const Operator kSoftmax = {.in_place = 0b1, .shape = shape, .run = run};

}  // namespace rt::ops
