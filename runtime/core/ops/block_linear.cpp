// BlockLinear: (x float [..., K], weights [N, K], bias?, residual?, scales, zero points?) gives
// float [..., N]; unary, min, max. blocks.h has the arithmetic. Attribute `dtype` is the type in
// which x is multiplied: UInt8, or with 4 bits also Float32, which gives the very result of a
// Linear with the floats that the weights stand for.
#include "runtime/core/ops/blocks.h"
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product.h"
#include "runtime/core/ops/table.h"

namespace rt::ops {
namespace {

using product::kBias, product::kInput, product::kResidual, product::kScales, product::kWeights;

Status shape(Signature& node) {
  const schema::Attributes& attributes = node.attributes();
  RT_TRY(blocks::check_matrix(node, kScales));
  const Type x = node.input(kInput);
  const Sizes weights = node.input(kWeights).shape;
  RT_REQUIRE(
      x.dtype == DType::Float32 && x.rank() >= 1 && may_equal(x.shape[x.rank() - 1], weights[1]),
      "input {}{} does not fit weights {}", x.dtype, x.shape, weights);
  RT_REQUIRE(attributes.dtype() == schema::DType::UInt8 ||
                 (attributes.dtype() == schema::DType::Float32 && attributes.bits() == 4),
             "cannot multiply its weights by {}", static_cast<DType>(attributes.dtype()));
  if (attributes.unary() != schema::UnaryFunction::Identity && !has_unary_functions()) {
    return error(Code::Unsupported, "it needs an activation function, which this build lacks");
  }
  Type result = x;
  result.shape[x.rank() - 1] = weights[0];
  RT_TRY(check_optional(node, kBias, "the bias", {DType::Float32, Sizes{weights[0]}}));
  RT_TRY(check_optional(node, kResidual, "the residual", result));
  node.give(result);
  return {};
}

kernels::BlockProduct describe(const Call& call) {
  const schema::Attributes& attributes = call.attributes();
  const Operand x = call.input(kInput);
  return {.input = x.as<float>(),
          .rows = x.elements(0, x.rank() - 1),
          .quantize_input = attributes.dtype() == schema::DType::UInt8,
          .matrix = blocks::matrix_of(call, kScales),
          .output = {.channels = call.input(kWeights).size(0),
                     .bias = call.has(kBias) ? call.input(kBias).as<float>() : nullptr,
                     .residual = call.has(kResidual) ? call.input(kResidual).data : nullptr,
                     .unary = static_cast<kernels::Unary>(attributes.unary()),
                     .min = attributes.min(),
                     .max = attributes.max(),
                     .result = call.output(0).data}};
}

void prepare(const Call& call, Prepared& prepared) {
  const kernels::BlockProduct& product = prepared.keep(describe(call));
  prepared.kernel = product.quantize_input ? "block gemm" : "dequantizing gemm";
  prepared.scratch_bytes = kernels::multiply_blocks_scratch(*call.context().kernels, product);
}

Status run(const Call& call) {
  kernels::multiply_blocks(call.context(), call.prepared->kept<kernels::BlockProduct>());
  return {};
}

}  // namespace

extern const Operator kBlockLinear{.required_inputs = 2,
                                   .in_place = product::kOverResidual,
                                   .shape = shape,
                                   .weight_layout = blocks::layout,
                                   .prepare = prepare,
                                   .multiply_adds = product::multiply_adds,
                                   .run = run};

}  // namespace rt::ops
