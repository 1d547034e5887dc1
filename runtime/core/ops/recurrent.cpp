#include "runtime/core/ops/recurrent.h"

#include "kernels/drivers/recurrent.h"
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product.h"

namespace rt::ops {
namespace {

using namespace recurrent;  // NOLINT(google-build-using-namespace)

static_assert(static_cast<int>(kernels::Cell::GruResetAfter) ==
              static_cast<int>(schema::Cell::MAX));

Status shape(Signature& node) {
  const schema::Cell cell = node.attributes().cell();
  const auto strides = elements_of(node.attributes().strides());
  RT_REQUIRE(strides.size() == 1 && (strides[0] == 1 || strides[0] == -1),
             "needs a stride of 1 or -1");
  const Type x = node.input(kProjected);
  const Type weights = node.input(kWeights);
  const bool integer = weights.dtype == DType::Int8;
  RT_REQUIRE(x.dtype == DType::Float32 && (integer || weights.dtype == DType::Float32),
             "takes float32, with float32 or int8 weights, not {} with {}", x.dtype, weights.dtype);
  RT_REQUIRE(x.rank() == 3 && weights.rank() == 3 && weights.shape[0] == gate_count(cell) &&
                 weights.shape[1] == weights.shape[2] &&
                 may_equal(x.shape[2], weights.shape[0] * weights.shape[1]),
             "input {} and weights {} do not fit a cell of {} gates", x.shape, weights.shape,
             gate_count(cell));
  RT_REQUIRE(node.has(kScales) == integer && node.has(kWeightSums) == integer &&
                 (integer || !node.has(kWeightZeros)),
             "needs scales and weight sums for int8 weights, and for no others");

  const Size batch = x.shape[1];
  const Size width = weights.shape[1];
  const Sizes channels{weights.shape[0] * width};
  RT_TRY(check_optional(node, kBias, "the bias", {DType::Float32, channels}));
  RT_TRY(check_optional(node, kHidden, "the hidden state", {DType::Float32, {batch, width}}));
  RT_TRY(check_optional(node, kMemory, "the cell state", {DType::Float32, {batch, width}}));
  RT_TRY(check_optional(node, kLengths, "the length", {DType::Int32, {batch}}));
  RT_TRY(check_optional(node, kPeepholes, "the peephole", {DType::Float32, {width * 3}}));
  RT_TRY(check_optional(node, kScales, "the scale", {DType::Float32, channels}));
  RT_TRY(check_optional(node, kWeightZeros, "the weight zero point", {DType::Int32, channels}));
  RT_TRY(check_optional(node, kWeightSums, "the weight sum", {DType::Int32, channels}));
  RT_TRY(check_optional(node, kMemoryClip, "the clip", {DType::Float32, {}}));
  node.give(DType::Float32, {x.shape[0] + (cell == schema::Cell::Lstm ? 2 : 1), batch, width});
  return {};
}

kernels::Recurrence describe(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  const auto optional = [&](Input index) {
    return call.has(index) ? call.input(index) : Operand{};
  };
  const Operand x = call.input(kProjected);
  const Operand weights = call.input(kWeights);
  return {.cell = static_cast<kernels::Cell>(attributes.cell()),
          .steps = x.size(0),
          .batch = x.size(1),
          .width = weights.size(1),
          .gates = weights.size(0),
          .backward = attributes.strides()->Get(0) < 0,
          .min = attributes.min(),
          .max = attributes.max(),
          .projected = x.as<float>(),
          .integer = weights.dtype == DType::Int8,
          .weights = weights.data,
          .headroom = weights.headroom,
          .terms = {.bias = optional(kBias).as<float>(),
                    .scales = optional(kScales).as<float>(),
                    .weight_zeros = optional(kWeightZeros).as<int32_t>(),
                    .weight_sums = optional(kWeightSums).as<int32_t>()},
          .first_hidden = optional(kHidden).as<float>(),
          .first_memory = optional(kMemory).as<float>(),
          .peepholes = optional(kPeepholes).as<float>(),
          .memory_clip = optional(kMemoryClip).as<float>(),
          .lengths = optional(kLengths).as<int32_t>(),
          .result = call.output(0).as<float>()};
}

uint64_t scratch(const Call& call) {
  return kernels::recur_scratch(*call.context().kernels, describe(call));
}

Size multiply_adds(const Call& call) {
  return Size(call.input(kProjected).shape.elements()) * call.input(kWeights).shape[2];
}

Status run(const Call& call) {
  const kernels::Recurrence job = describe(call);
  const int64_t steps = call.input(kProjected).shape[0];
  for (size_t row = 0; job.lengths != nullptr && row < job.batch; ++row) {
    const int64_t length = job.lengths[row];
    RT_REQUIRE(length >= 0 && length <= steps, "a sequence length of {} is outside 0 to {}", length,
               steps);
  }
  kernels::recur(call.context(), job);
  return {};
}

}  // namespace

extern const Operator kRecurrent = {.required_inputs = 2,
                                    .shape = shape,
                                    .weight_layout = product::matrix_layout,
                                    .scratch = scratch,
                                    .multiply_adds = multiply_adds,
                                    .run = run};

}  // namespace rt::ops
