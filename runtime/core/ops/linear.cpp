// Linear: x [..., K] times the transpose of weights [N, K]. product.h has the rest.
#include "runtime/core/ops/product.h"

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

void prepare(const Call& call, Prepared& prepared) {
  const Operand input = call.input(product::kInput);
  const size_t last = input.rank() - 1;
  product::prepare(call, prepared, product::convolution_chooser(),
                   {.batch = input.elements(0, last), .channels = input.size(last)});
}

}  // namespace

extern const Operator kLinear{.required_inputs = 2,
                              .in_place = product::kOverResidual,
                              .shape = shape,
                              .weight_layout = product::matrix_layout,
                              .prepare = prepare,
                              .multiply_adds = product::multiply_adds,
                              .run = product::run};

}  // namespace rt::ops
