// Conv: x [B,H,W,C] with weights [groups, N/groups, taps·C/groups]. product.h has the rest, and
// conv.h the Toom-Cook form.
#include "runtime/core/ops/conv.h"

#include "kernels/drivers/toom_cook.h"
#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product_plan.h"
#include "runtime/core/ops/table.h"

namespace rt::ops {
namespace {

/// Inlined, so that the linker drops the form from firmware that does not need it.
template <class Node>
RT_INLINE bool is_toom_cook(const Node& node) {
  return has_format_2() && has_product_drivers() && node.has(conv::kInputTransform);
}

/// `output` is as slide_window() left it.
Status toom_cook_shape(Signature& node, Sizes& output) {
  const schema::Attributes& attributes = node.attributes();
  const Type weights = node.input(product::kWeights);
  const Size channels = output[3];
  const auto window = elements_of(attributes.window());
  const auto strides = elements_of(attributes.strides());
  RT_REQUIRE(window[0] == 1 && strides[0] == 1 && strides[1] == 1 && node.size(0) == 0 &&
                 node.size(2) == 0 && attributes.dilations()->Get(1) <= conv::kMaxDilation,
             "its window has no Toom-Cook form");
  const Sizes transform =
      node.has(conv::kOutputTransform) ? node.input(conv::kOutputTransform).shape : Sizes();
  RT_REQUIRE(weights.dtype == DType::Float32 && weights.rank() == 3 && transform.rank() == 2,
             "its operands are no Toom-Cook form");
  const Size points = weights.shape[0];
  const Size outputs = transform[0];
  const Size depth = weights.shape[2];
  RT_REQUIRE(may_be_at_most(1, outputs) && may_be_at_most(outputs, points) &&
                 may_be_at_most(points, conv::kMaxPoints) && may_be_at_most(1, channels) &&
                 may_be_at_most(channels, depth) && may_equal(depth % channels, 0) &&
                 may_be_at_most(depth, channels * window[1]),
             "its operands are no Toom-Cook form");
  RT_TRY(check_optional(node, conv::kInputTransform, "the input transform",
                        {DType::Float32, {points, points}}));
  RT_TRY(check_optional(node, conv::kOutputTransform, "the output transform",
                        {DType::Float32, {outputs, points}}));
  RT_TRY(check_optional(node, conv::kSlopes, "the slope", {DType::Float32, {channels}}));
  output[3] = weights.shape[1];
  return product::give_result(node, output, 1);
}

Status shape(Signature& node) {
  Sizes output;
  RT_TRY(slide_window(node, output));
  if (is_toom_cook(node)) return toom_cook_shape(node, output);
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

kernels::ToomCook form_of(const Call& call) {
  const Operand transform = call.input(conv::kOutputTransform);
  return {.points = transform.size(1),
          .outputs = transform.size(0),
          .segments = call.input(product::kWeights).size(2) / call.input(product::kInput).size(3),
          .input_transform = call.input(conv::kInputTransform).as<float>(),
          .output_transform = transform.as<float>(),
          .slopes = call.input(conv::kSlopes).as<float>()};
}

void prepare(const Call& call, Prepared& prepared) {
  const bool toom_cook = is_toom_cook(call);
  product::prepare(call, prepared, product::convolution_chooser(), window_of(call),
                   toom_cook ? 1 : call.input(product::kWeights).size(0));
  if (!toom_cook) return;
  prepared.kernel = "toom-cook";
  prepared.scratch_bytes = kernels::toom_cook_scratch(
      *call.context().kernels, prepared.kept<product::Plan>().product, form_of(call));
}

/// Those of the direct form, whichever form it has.
Size multiply_adds(const Call& call) {
  if (!is_toom_cook(call)) return product::multiply_adds(call);
  return Size(call.output(0).shape.elements()) * call.input(product::kInput).shape.back() *
         call.attributes().window()->Get(1);
}

Status run(const Call& call) {
  if (!is_toom_cook(call)) return product::run(call);
  kernels::convolve_toom_cook(call.context(), call.prepared->kept<product::Plan>().product,
                              form_of(call));
  return {};
}

}  // namespace

extern const Operator kConv{.required_inputs = 2,
                            .in_place = product::kOverResidual,
                            .shape = shape,
                            .weight_layout = product::matrix_layout,
                            .prepare = prepare,
                            .multiply_adds = multiply_adds,
                            .run = run};

}  // namespace rt::ops
