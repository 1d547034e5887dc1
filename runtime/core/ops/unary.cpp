// A function of each element, then a clamp that keeps NaN. Integers have the functions up to Round,
// wrap around, and are not clamped.
#include "kernels/drivers/elementwise.h"
#include "runtime/core/ops/arrays.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type x = node.input(0);
  RT_TRY(check_computable(x.dtype));
  RT_REQUIRE(x.dtype == DType::Float32 || node.attributes().unary() <= schema::UnaryFunction::Round,
             "this function takes float32, not {}", x.dtype);
  node.give(x);
  return {};
}

Status run(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  kernels::unary(call.context(), static_cast<kernels::Unary>(attributes.unary()),
                 array_of(call.input(0)), {attributes.min(), attributes.max()},
                 call.output(0).data);
  return {};
}

}  // namespace

extern const Operator kUnary = {.in_place = 0b1, .shape = shape, .run = run};

}  // namespace rt::ops
