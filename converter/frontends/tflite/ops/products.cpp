// Convolutions, pools and resizing. The shared lowerings take channels first, and the transposes
// on the way there cancel against their own as the nodes are made.
#include "converter/frontends/tflite/blocks.h"
#include "converter/frontends/tflite/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/quantization.h"
#include "converter/lower/resampling.h"
#include "converter/lower/shapes.h"
#include "converter/lower/transposed_convolution.h"

namespace rt::converter::tflite {
namespace {

Value channels_first(Value x) { return move_axis(x, -1, 1); }
Value channels_last(Value x) { return move_axis(x, 1, -1); }

int64_t fixed_size(Value x, int axis) {
  const Size size = x.size(axis);
  if (!size.known() || size.value() == 0) {
    fail("axis {} of {} must have a fixed, positive size", axis, to_string(x.shape()));
  }
  return size.value();
}

lower::Window padded(lower::Window window, Value x, file::Padding padding) {
  for (int i = 0; padding == file::Padding::SAME && i < std::ssize(window); ++i) {
    lower::pad_to_same(window[i], x.size(i + 1));
  }
  return window;
}

/// With weights [N, height, width, C / groups].
template <class Options>
Value convolve(const Product& product, const Options& options) {
  const auto& [x, weights, bias] = product;
  const lower::Window window = {
      {fixed_size(weights, 1), options.stride_h, options.dilation_h_factor},
      {fixed_size(weights, 2), options.stride_w, options.dilation_w_factor}};
  const Value y = lower::convolution(channels_first(x), channels_first(weights), bias,
                                     padded(window, x, options.padding),
                                     fixed_size(x, -1) / fixed_size(weights, -1));
  return activate(channels_last(y), options.fused_activation_function);
}

Value conv_2d(const Call& call) {
  Product product = read_product(call, 0, 1, 2);
  if (is_dynamic_range(call, 0, 1)) product.x = lower::round_dynamically(product.x, 1);
  return convolve(product, call.options<file::Conv2DOptionsT>());
}

/// A float input stays float, since measuring it would take longer than these few products.
Value depthwise_conv_2d(const Call& call) {
  Product product = read_product(call, 0, 1, 2);
  product.weights = transpose(product.weights, {3, 1, 2, 0});
  return convolve(product, call.options<file::DepthwiseConv2DOptionsT>());
}

lower::Window window_3d(Value weights, const file::Conv3DOptionsT& options) {
  return {{fixed_size(weights, 0), options.stride_d, options.dilation_d_factor},
          {fixed_size(weights, 1), options.stride_h, options.dilation_h_factor},
          {fixed_size(weights, 2), options.stride_w, options.dilation_w_factor}};
}

Value conv_3d(const Call& call) {
  const auto options = call.options<file::Conv3DOptionsT>();
  const auto [x, weights, bias] = read_product(call, 0, 1, 2);
  const Value y = lower::convolution(channels_first(x), transpose(weights, {4, 3, 0, 1, 2}), bias,
                                     padded(window_3d(weights, options), x, options.padding), 1);
  return activate(channels_last(y), options.fused_activation_function);
}

/// The padding is that of the convolution which would take the result back to x.
lower::Window cropped(lower::Window window, Value x, const std::vector<Size>& result,
                      file::Padding padding) {
  for (int i = 1; i <= std::ssize(window); ++i) {
    lower::WindowAxis& axis = window[i - 1];
    if (padding == file::Padding::SAME) lower::pad_to_same(axis, result[i]);
    axis.after = (x.size(i) - 1) * axis.stride + axis.reach() - axis.before - result[i];
  }
  return window;
}

Value transpose_conv(const Call& call) {
  const auto options = call.options<file::TransposeConvOptionsT>();
  auto [x, weights, bias] = read_product(call, 2, 1, 3);
  if (is_dynamic_range(call, 2, 1)) x = lower::round_dynamically(x, 1);
  const lower::Window window = {{fixed_size(weights, 1), options.stride_h},
                                {fixed_size(weights, 2), options.stride_w}};
  const Value y =
      lower::transposed_convolution(channels_first(x), move_axis(weights, -1, 0), bias,
                                    cropped(window, x, call.sizes(0, 4), options.padding), 1);
  return activate(channels_last(y), options.fused_activation_function);
}

Value conv_3d_transpose(const Call& call) {
  const auto options = call.options<file::Conv3DOptionsT>();
  const auto [x, weights, bias] = read_product(call, 2, 1, 3);
  const lower::Window window =
      cropped(window_3d(weights, options), x, call.sizes(0, 5), options.padding);
  const Value y = lower::transposed_convolution(
      channels_first(x), transpose(weights, {4, 3, 0, 1, 2}), bias, window, 1);
  return activate(channels_last(y), options.fused_activation_function);
}

Value fully_connected(const Call& call) {
  const auto options = call.options<file::FullyConnectedOptionsT>();
  if (options.weights_format != 0) fail("its weights are shuffled; export them in plain order");
  if (!options.quant_spec.empty()) {
    fail("its option 'quant_spec' is not supported; export it with plain int8 or float weights");
  }
  if (auto blocks = block_weights(call.context().model, call.subgraph(), call.tensor(1))) {
    // As in LiteRT, the input is quantized in each run.
    const Shape shape = blocks->values.shape();
    Value x = call.input(0);
    if (!options.keep_num_dims) x = lower::reshape_inferring(x, {-1, shape[1]});
    const Value bias = call.has(2) ? reshape(call.input(2), {shape[0]}) : Value();
    const lower::BlockMatrix matrix(call.graph(), std::move(*blocks));
    return activate(matrix.linear({.inputs = {x, {}, bias}}), options.fused_activation_function);
  }
  auto [x, weights, bias] = read_product(call, 0, 1, 2);
  if (!options.keep_num_dims) x = lower::reshape_inferring(x, {-1, weights.size(1)});
  if (is_dynamic_range(call, 0, 1)) x = lower::round_dynamically(x, x.rank() - 1);
  if (bias) bias = reshape(bias, {weights.size(0)});
  return activate(linear(x, weights, bias), options.fused_activation_function);
}

Value batch_matmul(const Call& call) {
  const auto options = call.options<file::BatchMatMulOptionsT>();
  Value a = options.adj_x ? move_axis(call.input(0), -1, -2) : call.input(0);
  const Value b = options.adj_y ? move_axis(call.input(1), -1, -2) : call.input(1);
  if (is_dynamic_range(call, 0, 1)) a = lower::round_dynamically(a, a.rank() - 1);
  return matmul(a, b);
}

Value pool(const Call& call, Value x, Reduction reduction) {
  const auto options = call.options<file::Pool2DOptionsT>();
  const lower::Window window = {{options.filter_height, options.stride_h},
                                {options.filter_width, options.stride_w}};
  return channels_last(
      lower::pool(channels_first(x), padded(window, x, options.padding), {reduction}));
}

Value finish_pool(const Call& call, Value y) {
  return activate(y, call.options<file::Pool2DOptionsT>().fused_activation_function);
}

template <Reduction kReduction>
Value plain_pool(const Call& call) {
  return finish_pool(call, pool(call, call.input(0), kReduction));
}

Value l2_pool(const Call& call) {
  const Value x = call.input(0);
  return finish_pool(call, lower::sqrt(pool(call, x * x, Reduction::Mean)));
}

template <class Options, lower::Interpolation kInterpolation>
Value resize(const Call& call) {
  using lower::Coordinates;
  const auto options = call.options<Options>();
  const Value x = call.input(0);
  if (x.rank() != 4) fail("needs an image of rank 4, not {}", to_string(x.shape()));
  if (options.align_corners && options.half_pixel_centers) {
    fail("it has both align_corners and half_pixel_centers; export it with one");
  }
  lower::Resizing how = {.interpolation = kInterpolation};
  if (options.align_corners) how.coordinates = Coordinates::AlignCorners;
  if (options.half_pixel_centers) {
    const bool nearest = kInterpolation == lower::Interpolation::Nearest;
    how.coordinates = nearest ? Coordinates::Centers : Coordinates::HalfPixel;
  }
  const auto rounding = options.align_corners ? lower::Rounding::HalfUp : lower::Rounding::Down;
  const std::vector<Size> sizes = call.sizes(1, 2);
  return lower::resize(x,
                       {{.axis = 1, .size = sizes[0], .rounding = rounding},
                        {.axis = 2, .size = sizes[1], .rounding = rounding}},
                       how);
}

}  // namespace

bool is_dynamic_range(const Call& call, size_t x, size_t weights) {
  return is_float(call.stored(x).dtype()) && is_quantized(call.tensor(weights));
}

Product read_product(const Call& call, size_t x, size_t weights, size_t bias) {
  Value integers = call.stored(weights);
  // The first dynamic-range files declared their signed weights as unsigned.
  if (is_dynamic_range(call, x, weights)) integers = cast(integers, DType::Int8);
  Product product = {call.input(x), real_numbers(call.tensor(weights), integers)};
  if (!call.has(bias)) return product;
  product.bias = call.stored(bias);
  if (is_float(product.bias.dtype()) || !is_quantized(call.tensor(x)) ||
      !is_quantized(call.tensor(weights))) {
    product.bias = call.input(bias);
    return product;
  }
  // An integer bias is added to the sums, whatever scale its tensor states.
  std::vector<float> scales = call.tensor(weights).quantization->scale;
  for (float& scale : scales) scale *= call.tensor(x).quantization->scale[0];
  const Value steps = call.graph().constant(Constant({std::ssize(scales)}, scales));
  product.bias = lower::dequantize_linear(product.bias, steps, {}, -1);
  return product;
}

Operators product_operators() {
  return {
      {"BATCH_MATMUL", batch_matmul, 5},
      {"CONV_2D", conv_2d, 8},
      {"CONV_3D", conv_3d},
      {"CONV_3D_TRANSPOSE", conv_3d_transpose},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d, 7},
      {"FULLY_CONNECTED", fully_connected, 17},
      {"TRANSPOSE_CONV", transpose_conv, 5},
  };
}

Operators image_operators() {
  using lower::Interpolation;
  return {
      {"AVERAGE_POOL_2D", plain_pool<Reduction::Mean>, 3},
      {"L2_POOL_2D", l2_pool},
      {"MAX_POOL_2D", plain_pool<Reduction::Max>, 3},
      {"RESIZE_BILINEAR", resize<file::ResizeBilinearOptionsT, Interpolation::Linear>, 4},
      {"RESIZE_NEAREST_NEIGHBOR",
       resize<file::ResizeNearestNeighborOptionsT, Interpolation::Nearest>, 4},
  };
}

}  // namespace rt::converter::tflite
