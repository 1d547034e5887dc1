// Conv: x [B,H,W,C] with weights [groups, N/groups, taps·C/groups]. product.h has the rest.
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product.h"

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

void prepare(const Call& call, Prepared& prepared) {
  product::prepare(call, prepared, product::convolution_chooser(), window_of(call),
                   call.input(product::kWeights).size(0));
}

}  // namespace

extern const Operator kConv{.required_inputs = 2,
                            .in_place = product::kOverResidual,
                            .shape = shape,
                            .weight_layout = product::matrix_layout,
                            .prepare = prepare,
                            .multiply_adds = product::multiply_adds,
                            .run = product::run};

}  // namespace rt::ops
