// DepthwiseConv: each channel of x [B,H,W,C] with its own row of weights [C, taps]. product.h has
// the rest.
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product.h"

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
  RT_REQUIRE(!node.has(product::kScales) || node.input(0).dtype == DType::UInt8,
             "scales need a uint8 input");
  return product::give_result(node, output, 1);
}

schema::Layout weight_layout(DType /*dtype*/, int /*bits*/) { return schema::Layout::NK16n; }

void prepare(const Call& call, Prepared& prepared) {
  product::prepare(call, prepared, product::depthwise_chooser(), window_of(call));
}

}  // namespace

extern const Operator kDepthwiseConv{.required_inputs = 2,
                                     .in_place = product::kOverResidual,
                                     .shape = shape,
                                     .weight_layout = weight_layout,
                                     .prepare = prepare,
                                     .multiply_adds = product::multiply_adds,
                                     .run = product::run};

}  // namespace rt::ops
