// Reduces a run of neighbouring axes, which count as one for an index. Nothing reduces to the
// identity. With `quantization` it is the mean of uint8 that stand for real numbers.
#include "kernels/drivers/reduce.h"
#include "runtime/core/ops/arrays.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const schema::Attributes& attributes = node.attributes();
  const auto axes = elements_of(attributes.axes());
  Type result = node.input(0);
  RT_TRY(check_computable(result.dtype));
  Size count = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto axis = static_cast<size_t>(axes[i]);
    RT_REQUIRE(axis < result.rank() && axis == static_cast<size_t>(axes[0]) + i,
               "the axes must be consecutive and exist at rank {}", result.rank());
    count = count * result.shape[axis];
    result.shape[axis] = 1;
  }
  if (!quantization_of(attributes).empty()) {
    RT_TRY(check_quantization(attributes, 2));
    RT_TRY(check_dtype(result.dtype, DType::UInt8));
    RT_REQUIRE(attributes.reduction() == schema::Reduction::Mean, "only a mean can be quantized");
    RT_REQUIRE(may_be_at_most(count, kernels::kMaxByteSum),
               "a quantized mean of {} elements is too long; keep it in float", count);
  }
  if (attributes.reduction() >= schema::Reduction::ArgMax) {
    RT_REQUIRE(may_be_at_most(1, count) && may_be_at_most(count, kMaxSize),
               "cannot give an index among {} elements", count);
    result.dtype = DType::Int64;
  }
  node.give(result);
  return {};
}

Status run(const Call& call) {
  const auto axes = elements_of(call.attributes().axes());
  const size_t first = axes.empty() ? 0 : static_cast<size_t>(axes[0]);
  const size_t last = first + axes.size();
  const Operand x = call.input(0);
  kernels::reduce(call.context(), reducer_of(call), x.elements(0, first), x.elements(first, last),
                  x.elements(last));
  return {};
}

}  // namespace

extern const Operator kReduce = {.shape = shape, .run = run};

}  // namespace rt::ops
