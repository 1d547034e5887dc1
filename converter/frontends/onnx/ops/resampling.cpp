#include "converter/lower/resampling.h"

#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"
#include "converter/lower/shapes.h"
#include "converter/lower/transposed_convolution.h"

namespace rt::converter::onnx {
namespace {

using ResizedAxes = std::vector<lower::ResizedAxis>;

/// Exporters pass an empty tensor for an input that they leave out.
Value filled_input(const Call& call, size_t index) {
  const Value value = call.optional_input(index);
  return value && value.shape().elements() != 0 ? value : Value();
}

void check_count(std::string_view name, Size count, size_t expected) {
  if (count != static_cast<int64_t>(expected)) {
    fail("its '{}' has {} numbers, but needs {}", name, to_string(count), expected);
  }
}

ResizedAxes by_scales(Value x, const Axes& axes, Value scales) {
  if (scales.constant() == nullptr) {
    fail(
        "its 'scales' must be known at conversion; if they come from an input of the model, give "
        "that a value with --fix INPUT=VALUE, and if from a shape, fix that with --dim NAME=N");
  }
  check_count("scales", scales.shape().elements(), axes.size());
  const auto numbers = cast(scales, DType::Float32).constant()->as<float>();
  ResizedAxes resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    resized.push_back(
        {axes[i], lower::scaled_size(x.size(axes[i]), numbers[i]), scalar(x.graph(), numbers[i])});
  }
  return resized;
}

ResizedAxes by_sizes(const Call& call, Value x, const Axes& axes) {
  const std::vector<Size> sizes = call.sizes(3, "sizes");
  check_count("sizes", std::ssize(sizes), axes.size());
  enum Policy : size_t { Stretch, NotLarger, NotSmaller };
  const size_t policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const auto real = [&](Size size) { return size_scalar(x.graph(), size, DType::Float32); };
  const bool least = policy == NotLarger;

  ResizedAxes resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    lower::ResizedAxis& axis = resized.emplace_back(lower::ResizedAxis{axes[i], sizes[i]});
    // Rounding keeps order, so the extreme scale also gives the extreme size.
    for (size_t j = 0; policy != Stretch && j < axes.size(); ++j) {
      const Size from = max(x.size(axes[j]), 1);
      const Size size = (sizes[j] * x.size(axes[i]) * 2 + from) / (from * 2);
      const Value scale = real(sizes[j]) / real(from);
      axis.size = least ? min(axis.size, size) : max(axis.size, size);
      axis.scale =
          j == 0 ? scale
                 : binary(least ? BinaryFunction::Min : BinaryFunction::Max, axis.scale, scale);
    }
  }
  return resized;
}

/// Upsample, and Resize before opset 11.
Value upsample(const Call& call) {
  const Value x = call.input(0);
  const Attribute* listed = call.attribute("scales");
  const Value scales =
      listed != nullptr
          ? call.graph().constant(Constant({std::ssize(listed->floats)}, listed->floats))
          : call.input(1);
  ResizedAxes axes = by_scales(x, lower::axes_between(0, x.rank()), scales);
  for (lower::ResizedAxis& axis : axes) {
    if (uniform_value(axis.scale) < 1.0) axis.rounding = lower::Rounding::Up;
  }
  const bool nearest = call.choice("mode", {"nearest", "linear", "bilinear"}) == 0;
  return lower::resize(
      x, axes,
      {.interpolation = nearest ? lower::Interpolation::Nearest : lower::Interpolation::Linear,
       .divide = true});
}

Value resize(const Call& call) {
  if (call.opset() < 11) return upsample(call);
  const Value x = call.input(0);
  // Each list of words is in the order of its enum.
  const lower::Resizing how = {
      .interpolation =
          static_cast<lower::Interpolation>(call.choice("mode", {"nearest", "linear", "cubic"})),
      .coordinates = static_cast<lower::Coordinates>(
          call.choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                       "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
      .divide = true,
      // ONNX Runtime's, which keeps a tie that dividing in float32 has moved.
      .tie_tolerance = 1e-6F,
      .antialias = call.flag("antialias"),
      .exclude_outside = call.flag("exclude_outside"),
      .cubic_coefficient = call.real("cubic_coeff_a", -0.75F),
      .outside = call.real("extrapolation_value", 0.0F)};
  const auto rounding = static_cast<lower::Rounding>(
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));

  Axes axes = call.axes(4, x.rank());
  if (axes.empty()) axes = lower::axes_between(0, x.rank());
  const Value scales = filled_input(call, 2);
  if (!scales == !filled_input(call, 3)) fail("needs exactly one of 'scales' and 'sizes'");
  ResizedAxes resized = scales ? by_scales(x, axes, scales) : by_sizes(call, x, axes);
  for (lower::ResizedAxis& axis : resized) axis.rounding = rounding;

  if (how.coordinates == lower::Coordinates::Region) {
    const Value region = cast(call.input(1), DType::Float32);
    check_count("roi", region.shape().elements(), 2 * axes.size());
    for (int i = 0; i < std::ssize(axes); ++i) {
      resized[i].start = reshape(slice(region, 0, i, 1), {});
      resized[i].end = reshape(slice(region, 0, std::ssize(axes) + i, 1), {});
    }
  }
  return lower::resize(x, resized, how);
}

Value conv_transpose(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  lower::Window window = read_window(call, x, weights);
  Integers extra = call.integers("output_padding", Integers());
  if (extra.empty()) extra.resize(window.size());
  check_count("output_padding", std::ssize(extra), window.size());
  Integers shape = call.integers("output_shape", Integers());
  if (std::ssize(shape) == x.rank()) shape.erase(shape.begin(), shape.begin() + 2);
  if (!shape.empty()) check_count("output_shape", std::ssize(shape), window.size());

  const std::string padding = call.text("auto_pad", "");
  for (size_t i = 0; i < window.size(); ++i) {
    lower::WindowAxis& axis = window[i];
    if (shape.empty() && !padding.starts_with("SAME")) {
      axis.after = axis.after - extra[i];
      continue;
    }
    const Size input = x.shape()[2 + i];
    const Size wanted = shape.empty() ? input * axis.stride : Size(shape[i]);
    const Size excess = (input - 1) * axis.stride + axis.reach() - wanted;
    axis.before = (max(excess + extra[i], 0) + (padding == "SAME_UPPER" ? 0 : 1)) / 2;
    axis.after = excess - axis.before;
  }
  return lower::transposed_convolution(x, weights, call.optional_input(2), window,
                                       call.integer("group", 1));
}

}  // namespace

Operators resampling_operators() {
  return {
      {"ConvTranspose", conv_transpose},
      {"Resize", resize, 10, Inert{"keep_aspect_ratio_policy"}},
      {"Upsample", upsample, 7},
  };
}

}  // namespace rt::converter::onnx
