// kernels/drivers/sorting.h says which boxes are kept.
#include "kernels/drivers/sorting.h"
#include "runtime/core/ops/checks.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  const Type scores = node.input(1);
  RT_REQUIRE(scores.dtype == DType::Float32 && scores.rank() == 3,
             "scores are {}{}, not float32[batches, classes, boxes]", scores.dtype, scores.shape);
  const Size boxes = scores.shape[2];
  RT_TRY(check_optional(node, 0, "boxes", {DType::Float32, {scores.shape[0], boxes, 4}}));
  RT_TRY(check_optional(node, 2, "overlap", {DType::Float32, {}}));
  RT_TRY(check_optional(node, 3, "threshold", {DType::Float32, {}}));
  RT_REQUIRE(node.size_count() == 1 && may_be_at_most(0, node.size(0)) &&
                 may_be_at_most(node.size(0), boxes),
             "needs one size, from 0 to {}", boxes);
  node.give(DType::Int64, {scores.shape[0] * scores.shape[1] * node.size(0), 3});
  node.give(DType::Int64, {});
  return {};
}

/// Without the two limits, which are data.
kernels::Suppression job_of(const Call& call) {
  const Operand scores = call.input(1);
  return {.batches = scores.size(0),
          .classes = scores.size(1),
          .boxes = scores.size(2),
          .most = static_cast<size_t>(call.size(0)),
          .corners = call.input(0).as<float>(),
          .scores = scores.as<float>(),
          .overlap = 0,
          .threshold = 0,
          .kept = call.output(0).as<int64_t>()};
}

uint64_t scratch(const Call& call) { return kernels::scratch_bytes(job_of(call)); }

/// Each box may meet all that are kept.
Size steps(const Call& call) { return Size(call.input(1).shape.elements()) * call.size(0); }

Status run(const Call& call) {
  kernels::Suppression job = job_of(call);
  job.overlap = *call.input(2).as<float>();
  job.threshold = *call.input(3).as<float>();
  *call.output(1).as<int64_t>() = static_cast<int64_t>(kernels::suppress(call.context(), job));
  return {};
}

}  // namespace

extern const Operator kNonMaxSuppression = {
    .required_inputs = 4, .shape = shape, .scratch = scratch, .steps = steps, .run = run};

}  // namespace rt::ops
