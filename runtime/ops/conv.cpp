// Conv: x [B,H,W,C] with weights [groups, N/groups, taps·C/groups]. product.h has the rest.
#include "runtime/ops/checks.h"
#include "runtime/ops/product.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Sizes output;
  RT_TRY(slide_window(node, output));
  const Sizes weights = node.input(product::kWeights).shape;
  const auto window = elements_of(node.attributes().window());
  const Size channels = output[3];
  RT_REQUIRE(weights.rank() == 3 && may_be_at_most(1, weights[0]) &&
                 may_equal(channels % weights[0], 0) &&
                 may_equal(weights[2], channels / weights[0] * window[0] * window[1]),
             "weights {} do not fit {} channels and a {}x{} window", weights, channels, window[0],
             window[1]);
  output[3] = weights[0] * weights[1];
  return product::give_result(node, output, 1);
}

kernels::Product describe(const Call& call) {
  return product::describe(call, window_of(call), call.input(product::kWeights).size(0));
}

uint64_t scratch(const Call& call) {
  return kernels::convolve_scratch(*call.context().kernels, describe(call));
}

Status run(const Call& call) {
  kernels::convolve(call.context(), describe(call));
  return {};
}

}  // namespace

extern const Operator kConv{.required_inputs = 2,
                            .in_place = product::kOverResidual,
                            .shape = shape,
                            .weight_layout = product::matrix_layout,
                            .scratch = scratch,
                            .multiply_adds = product::multiply_adds,
                            .run = run};

}  // namespace rt::ops
