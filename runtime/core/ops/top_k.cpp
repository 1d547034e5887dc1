// NaN counts as above every number, and the two zeros as equal.
#include "kernels/drivers/sorting.h"
#include "runtime/core/ops/arrays.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Type y = node.input(0);
  const schema::Reduction reduction = node.attributes().reduction();
  RT_TRY(check_computable(y.dtype));
  RT_REQUIRE(y.rank() > 0 && node.size_count() == 1, "needs an axis and one size");
  RT_REQUIRE(reduction == schema::Reduction::Max || reduction == schema::Reduction::Min,
             "takes the largest or the smallest");
  Size& length = y.shape[y.rank() - 1];
  RT_REQUIRE(may_be_at_most(node.size(0), length), "cannot take {} of {} elements", node.size(0),
             length);
  length = node.size(0);
  node.give(y);
  node.give(DType::Int64, y.shape);
  return {};
}

kernels::TopK job_of(const Call& call) {
  const Operand x = call.input(0);
  return {.type = element_of(x.dtype),
          .largest = call.attributes().reduction() == schema::Reduction::Max,
          .rows = x.elements(0, x.rank() - 1),
          .length = x.size(x.rank() - 1),
          .k = static_cast<size_t>(call.size(0)),
          .x = x.data,
          .values = call.output(0).data,
          .indices = call.output(1).as<int64_t>()};
}

uint64_t scratch(const Call& call) { return kernels::scratch_bytes(job_of(call)); }

Status run(const Call& call) {
  kernels::top_k(call.context(), job_of(call));
  return {};
}

}  // namespace

extern const Operator kTopK = {.shape = shape, .scratch = scratch, .run = run};

}  // namespace rt::ops
