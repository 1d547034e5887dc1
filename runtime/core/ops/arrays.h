// Hands operands and attributes to the element-wise drivers, which know no schema.
#pragma once

#include "kernels/drivers/pieces.h"
#include "kernels/drivers/reduce.h"
#include "kernels/vector_kernels.h"
#include "runtime/core/ops/operator.h"

namespace rt::ops {

static_assert(static_cast<int>(kernels::Element::Float64) == static_cast<int>(schema::DType::MAX));
static_assert(static_cast<int>(kernels::Unary::FastGelu) ==
              static_cast<int>(schema::UnaryFunction::MAX));
static_assert(static_cast<int>(kernels::Binary::ShiftRight) ==
              static_cast<int>(schema::BinaryFunction::MAX));
static_assert(static_cast<int>(kernels::Reduction::ArgMin) ==
              static_cast<int>(schema::Reduction::MAX));
static_assert(kernels::kMaxAxes == kMaxRank);

inline kernels::Element element_of(DType dtype) { return static_cast<kernels::Element>(dtype); }

/// It refers to the operand's shape, and must not outlive it.
inline kernels::Array array_of(const Operand& operand) {
  return {element_of(operand.dtype), {operand.shape.begin(), operand.rank()}, operand.data};
}

/// Entry `index` of attribute `quantization`.
inline kernels::ByteScale byte_scale_of(const schema::Attributes& attributes, size_t index) {
  const schema::Quantization& entry = quantization_of(attributes)[index];
  return {entry.scale(), entry.zero_point()};
}

/// The work of a Reduce or Pool node.
inline kernels::Reducer reducer_of(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  const Operand x = call.input(0);
  kernels::Reducer job{static_cast<kernels::Reduction>(attributes.reduction()), element_of(x.dtype),
                       x.data, call.output(0).data, !quantization_of(attributes).empty()};
  if (job.quantized) {
    job.from = byte_scale_of(attributes, 0);
    job.to = byte_scale_of(attributes, 1);
  }
  return job;
}

/// Checks that a type is not one of those that only Cast reads.
inline Status check_computable(DType dtype) {
  RT_REQUIRE(dtype < DType::Float16, "does not compute in {}; cast to float32 first", dtype);
  return {};
}

inline Status check_dtype(DType dtype, DType expected) {
  RT_REQUIRE(dtype == expected, "takes {}, not {}", expected, dtype);
  return {};
}

}  // namespace rt::ops
