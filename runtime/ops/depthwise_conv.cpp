// DepthwiseConv: each channel of x [B,H,W,C] with its own row of weights [C, taps]. product.h has
// the rest.
#include "runtime/ops/checks.h"
#include "runtime/ops/product.h"

namespace rt::ops {
namespace {

Status shape(Signature& node) {
  Sizes output;
  RT_TRY(slide_window(node, output));
  const Sizes weights = node.input(product::kWeights).shape;
  const auto window = elements_of(node.attributes().window());
  RT_REQUIRE(may_equal(weights, Sizes{output[3], Size(window[0]) * window[1]}),
             "weights {} do not fit {} channels and a {}x{} window", weights, output[3], window[0],
             window[1]);
  return product::give_result(node, output, 1);
}

schema::Layout weight_layout(DType /*dtype*/, int /*bits*/) { return schema::Layout::NK16n; }

uint64_t scratch(const Call& call) {
  return kernels::convolve_depthwise_scratch(*call.context().kernels,
                                             product::describe(call, window_of(call)));
}

Status run(const Call& call) {
  kernels::convolve_depthwise(call.context(), product::describe(call, window_of(call)));
  return {};
}

}  // namespace

extern const Operator kDepthwiseConv{.required_inputs = 2,
                                     .in_place = product::kOverResidual,
                                     .shape = shape,
                                     .weight_layout = weight_layout,
                                     .scratch = scratch,
                                     .multiply_adds = product::multiply_adds,
                                     .run = run};

}  // namespace rt::ops
