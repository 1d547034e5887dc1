// Linear: x [..., K] times the transpose of weights [N, K]. product.h has the rest.
#include "runtime/ops/product.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Sizes output = node.input(product::kInput).shape;
  const Sizes weights = node.input(product::kWeights).shape;
  RT_REQUIRE(
      output.rank() >= 1 && weights.rank() == 2 && may_equal(output[output.rank() - 1], weights[1]),
      "input {} does not fit weights {}", output, weights);
  output[output.rank() - 1] = weights[0];
  return product::give_result(node, output, output.rank() - 1);
}

kernels::Product describe(const Call& call) {
  const Operand input = call.input(product::kInput);
  const size_t last = input.rank() - 1;
  return product::describe(call, {.batch = input.elements(0, last), .channels = input.size(last)});
}

uint64_t scratch(const Call& call) {
  return kernels::convolve_scratch(*call.context().kernels, describe(call));
}

Status run(const Call& call) {
  kernels::convolve(call.context(), describe(call));
  return {};
}

}  // namespace

extern const Operator kLinear{.required_inputs = 2,
                              .in_place = product::kOverResidual,
                              .shape = shape,
                              .weight_layout = product::matrix_layout,
                              .scratch = scratch,
                              .multiply_adds = product::multiply_adds,
                              .run = run};

}  // namespace rt::ops
