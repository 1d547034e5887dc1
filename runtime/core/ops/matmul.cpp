// The matrix product of two dense operands. Integers wrap around.
#include "kernels/drivers/matmul.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type a = node.input(0);
  const Type b = node.input(1);
  const size_t rank = a.rank();
  RT_REQUIRE(a.dtype == b.dtype, "takes operands of one type, not {} and {}", a.dtype, b.dtype);
  RT_TRY(check_computable(a.dtype));
  RT_REQUIRE(rank >= 2 && b.rank() == rank && may_equal(a.shape[rank - 1], b.shape[rank - 2]),
             "cannot multiply {} by {}", a.shape, b.shape);
  Sizes result(a.shape.begin(), a.shape.end() - 2);
  RT_TRY(broadcast(result, Sizes(b.shape.begin(), b.shape.end() - 2)));
  result.push_back(a.shape[rank - 2]);
  result.push_back(b.shape[rank - 1]);
  node.give(a.dtype, result);
  return {};
}

uint64_t scratch(const Call& call) {
  const Operand a = call.input(0);
  const size_t last = a.rank() - 1;
  if (a.dtype != DType::Float32) return 0;
  return kernels::matmul_scratch(a.size(last - 1), a.size(last), call.input(1).size(last));
}

Size multiply_adds(const Call& call) {
  return Size(call.output(0).shape.elements()) * call.input(0).shape.back();
}

Status run(const Call& call) {
  kernels::matmul(call.context(), array_of(call.input(0)), array_of(call.input(1)),
                  call.output(0).data);
  return {};
}

}  // namespace

extern const Operator kMatMul = {.required_inputs = 2,
                                 .shape = shape,
                                 .scratch = scratch,
                                 .multiply_adds = multiply_adds,
                                 .run = run};

}  // namespace rt::ops
