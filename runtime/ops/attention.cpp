// Scaled dot-product attention with grouped heads and an optional mask that is added to the scores.
#include "kernels/drivers/attention.h"
#include "runtime/ops/arrays.h"
#include "runtime/ops/checks.h"

namespace rt::ops {
namespace {

Status check_mask(const Type& mask, const Sizes& scores) {
  bool fits = mask.dtype == DType::Float32 && mask.rank() == 4;
  for (size_t axis = 0; fits && axis < 4; ++axis) {
    fits =
        may_equal(mask.shape[axis], scores[axis]) || (axis < 3 && may_equal(mask.shape[axis], 1));
  }
  RT_REQUIRE(fits, "a mask {}{} does not fit scores float32{}", mask.dtype, mask.shape, scores);
  return {};
}

Status shape(Signature& node) {
  for (size_t i = 0; i < 3; ++i) {
    const Type type = node.input(i);
    RT_TRY(check_dtype(type.dtype, DType::Float32));
    RT_REQUIRE(type.rank() == 4, "takes [batch, position, head, size], not {}", type.shape);
  }
  const Sizes query = node.input(0).shape;
  const Sizes key = node.input(1).shape;
  const Sizes value = node.input(2).shape;
  RT_TRY(
      check_optional(node, 1, "the key", {DType::Float32, {query[0], key[1], key[2], query[3]}}));
  RT_TRY(
      check_optional(node, 2, "the value", {DType::Float32, {key[0], key[1], key[2], value[3]}}));
  RT_REQUIRE(may_be_at_most(1, key[2]) && may_equal(query[2] % key[2], 0),
             "{} heads of keys do not divide {} heads of queries", key[2], query[2]);
  if (node.has(3)) RT_TRY(check_mask(node.input(3), {query[0], query[2], query[1], key[1]}));
  node.give(DType::Float32, {query[0], query[1], query[2], value[3]});
  return {};
}

/// Views an operand whose heads and positions lie along the given axes.
template <class T>
kernels::HeadRows<T> rows_of(const Operand& x, size_t head_axis, size_t row_axis) {
  const auto stride = [&](size_t axis) { return x.size(axis) == 1 ? 0 : x.elements(axis + 1); };
  return {x.as<T>(), stride(0), stride(head_axis), stride(row_axis)};
}

kernels::Attention job_of(const Call& call) {
  const Operand query = call.input(0);
  const Operand value = call.input(2);
  return {.batch = query.size(0),
          .queries = query.size(1),
          .keys = value.size(1),
          .heads = query.size(2),
          .groups = value.size(2),
          .key_size = query.size(3),
          .value_size = value.size(3),
          .query = rows_of<const float>(query, 2, 1),
          .key = rows_of<const float>(call.input(1), 2, 1),
          .value = rows_of<const float>(value, 2, 1),
          .mask = call.has(3) ? rows_of<const float>(call.input(3), 1, 2)
                              : kernels::HeadRows<const float>(),
          .result = rows_of<float>(call.output(0), 2, 1),
          .scale = call.attributes().scale(),
          .zero_masked_rows = call.attributes().zero_masked_rows()};
}

uint64_t scratch(const Call& call) { return kernels::attention_scratch(job_of(call)); }

uint64_t multiply_adds(const Call& call) {
  const kernels::Attention job = job_of(call);
  return uint64_t{job.batch} * job.heads * job.queries * job.keys * (job.key_size + job.value_size);
}

Status run(const Call& call) {
  kernels::attention(call.context(), job_of(call));
  return {};
}

}  // namespace

extern const Operator kAttention = {.required_inputs = 3,
                                    .shape = shape,
                                    .scratch = scratch,
                                    .multiply_adds = multiply_adds,
                                    .run = run};

}  // namespace rt::ops
