#include "runtime/core/ops/product.h"

#include "runtime/core/ops/checks.h"
#include "runtime/core/ops/product_plan.h"
#include "runtime/core/ops/table.h"

namespace rt::ops::product {
namespace {

/// Checks the input scales and zero points, whose groups must divide `count` rows or images.
Status check_groups(const Signature& node, Size count) {
  RT_REQUIRE(node.has(kWeightSums) == node.has(kInputZeros),
             "needs weight sums and input zero points together");
  if (!node.has(kInputScales) && !node.has(kInputZeros)) return {};
  const Sizes shape = node.input(node.has(kInputScales) ? kInputScales : kInputZeros).shape;
  RT_REQUIRE(shape.rank() == 1, "the input's scales and zero points are {}, not a vector", shape);
  RT_TRY(check_optional(node, kInputScales, "the input scale", {DType::Float32, shape}));
  RT_TRY(check_optional(node, kInputZeros, "the input zero point", {DType::UInt8, shape}));
  const Size groups = shape[0];
  RT_REQUIRE(!groups.known() || !count.known() || count == 0 || count % groups == 0,
             "{} input scales do not divide {} rows", groups, count);
  return {};
}

}  // namespace

Status give_result(Signature& node, const Sizes& shape, size_t grouped_axes) {
  const schema::Attributes& attributes = node.attributes();
  const DType input = node.input(kInput).dtype;
  const DType weights = node.input(kWeights).dtype;
  const auto result = static_cast<DType>(attributes.dtype());
  const bool integer = input == DType::UInt8 && weights == DType::Int8;
  const bool dequantizes = has_format_2() && weights == DType::Int8 && node.has(kScales);
  RT_REQUIRE(integer || (input == DType::Float32 && (weights == DType::Float32 || dequantizes)),
             "multiplies float32 by float32 or uint8 by int8, not {} by {}", input, weights);
  RT_REQUIRE(
      result == DType::Float32 || result == DType::UInt8 || (integer && result == DType::Int32),
      "cannot give {} from {}", result, input);
  for (size_t index = dequantizes ? kOffsets : kScales; index <= kInputZeros; ++index) {
    RT_REQUIRE(integer || !node.has(index), "input {} needs an integer product", index);
  }

  if (attributes.unary() != schema::UnaryFunction::Identity && !has_unary_functions()) {
    return error(Code::Unsupported, "it needs an activation function, which this build lacks");
  }

  const Sizes channels{shape[shape.rank() - 1]};
  RT_TRY(check_optional(node, kBias, "the bias", {DType::Float32, channels}));
  RT_TRY(check_optional(node, kScales, "the scale", {DType::Float32, channels}));
  RT_TRY(check_optional(node, kOffsets, "the offset", {DType::Int32, channels}));
  RT_TRY(check_optional(node, kWeightZeros, "the weight zero point", {DType::Int32, channels}));
  RT_TRY(check_optional(node, kWeightSums, "the weight sum", {DType::Int32, channels}));
  RT_TRY(check_optional(node, kGains, "the gain", {DType::Float32, channels}));
  Size count = 1;
  for (size_t axis = 0; axis < grouped_axes; ++axis) count = count * shape[axis];
  RT_TRY(check_groups(node, count));

  const bool byte_residual = node.has(kResidual) && node.input(kResidual).dtype == DType::UInt8;
  RT_TRY(check_optional(node, kResidual, "the residual",
                        {byte_residual ? DType::UInt8 : DType::Float32, shape}));
  if (byte_residual || result == DType::UInt8 || !quantization_of(attributes).empty()) {
    RT_TRY(check_quantization(attributes, kQuantizedCount));
  }
  node.give(result, shape);
  return {};
}

schema::Layout matrix_layout(DType dtype, int /*bits*/) {
  return dtype == DType::Int8 ? schema::Layout::NK16n4k : schema::Layout::NK16n;
}

Chooser convolution_chooser() {
  return has_product_drivers() ? kernels::choose_convolution : kernels::own_convolution_route;
}

Chooser depthwise_chooser() {
  return has_product_drivers() ? kernels::choose_depthwise : kernels::own_depthwise_route;
}

void prepare(const Call& call, Prepared& prepared, Chooser choose, const kernels::Window& window,
             size_t groups) {
  const schema::Attributes& attributes = call.attributes();
  const auto optional = [&](Input index) {
    Operand operand = call.input(index);
    // Without a session a tensor has no place, but the route depends on which ones are present.
    if (operand.data == nullptr && call.has(index)) operand.data = &prepared;
    return operand;
  };
  const Operand input = call.input(kInput);
  const Operand weights = call.input(kWeights);
  const Operand residual = optional(kResidual);
  const Operand result = call.output(0);

  kernels::Product product{
      .integer = input.dtype == DType::UInt8,
      .window = window,
      .input = input.data,
      .weights = weights.data,
      .groups = groups,
      .headroom = weights.headroom,
      .output = {.channels = result.size(result.rank() - 1),
                 .bias = optional(kBias).as<float>(),
                 .scales = optional(kScales).as<float>(),
                 .offsets = optional(kOffsets).as<int32_t>(),
                 .weight_zeros = optional(kWeightZeros).as<int32_t>(),
                 .weight_sums = optional(kWeightSums).as<int32_t>(),
                 .gains = optional(kGains).as<float>(),
                 .input_scales = optional(kInputScales).as<float>(),
                 .input_zeros = optional(kInputZeros).as<uint8_t>(),
                 .residual = residual.data,
                 .residual_type = static_cast<kernels::Element>(residual.dtype),
                 .unary = static_cast<kernels::Unary>(attributes.unary()),
                 .min = attributes.min(),
                 .max = attributes.max(),
                 .result = result.data,
                 .result_type = static_cast<kernels::Element>(result.dtype),
                 .non_finite = call.context().non_finite}};
  kernels::OutputStage& output = product.output;
  if (const Input index = call.has(kInputScales) ? kInputScales : kInputZeros; call.has(index)) {
    output.rows_per_scale = product.rows() / call.input(index).size(0);
  }
  if (const auto quantization = quantization_of(attributes); !quantization.empty()) {
    product.padding = static_cast<uint8_t>(quantization[kOfInput].zero_point());
    output.residual_scale = quantization[kOfResidual].scale();
    output.residual_zero = quantization[kOfResidual].zero_point();
    output.result_scale = quantization[kOfResult].scale();
    output.result_zero = quantization[kOfResult].zero_point();
  }
  const kernels::Route route = choose(*call.context().kernels, product);
  prepared.kernel = route.name;
  prepared.scratch_bytes = route.scratch_bytes;
  prepared.keep(Plan{product, route.run});
}

Status run(const Call& call) {
  const Plan& plan = call.prepared->kept<Plan>();
  if (plan.run == nullptr) return error(Code::Unsupported, "this build lacks its kind of product");
  plan.run(call.context(), plan.product);
  return {};
}

bool needs_drivers(const kernels::KernelSet& kernels, const Prepared& prepared) {
  if (prepared.idle) return true;
  const Plan& plan = prepared.kept<Plan>();
  return plan.run != kernels::own_convolution_route(kernels, plan.product).run &&
         plan.run != kernels::own_depthwise_route(kernels, plan.product).run;
}

Size multiply_adds(const Call& call) {
  return Size(call.output(0).shape.elements()) * call.input(kWeights).shape.back();
}

}  // namespace rt::ops::product
