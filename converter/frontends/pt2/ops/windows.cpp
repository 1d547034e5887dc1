#include "converter/frontends/pt2/operators.h"
#include "converter/lower/patches.h"
#include "converter/lower/resampling.h"
#include "converter/lower/sampling.h"
#include "converter/lower/transposed_convolution.h"
#include "converter/lower/window.h"

namespace rt::converter::pt2 {
namespace {

using lower::Interpolation;

/// Runs `function` on x with a batch axis, which PyTorch lets a caller leave out.
template <class Function>
Value batched(Value x, size_t spatial_axes, Function function) {
  if (x.rank() != static_cast<int>(spatial_axes) + 1) return function(x);
  return squeeze(function(unsqueeze(x, 0)), 0);
}

/// A pool's stride is by default its size.
lower::Window window_of(const Call& call, const Integers& taps, bool is_pool) {
  const size_t count = taps.size();
  const Integers strides =
      is_pool && call.sizes("stride").empty() ? taps : call.per_axis("stride", count, 1);
  const Integers dilations = call.per_axis("dilation", count, 1);
  const std::string named = call.text("padding");
  const Integers padding =
      named == "same" || named == "valid" ? Integers(count) : call.per_axis("padding", count, 0);
  lower::Window window;
  for (size_t i = 0; i < count; ++i) {
    lower::WindowAxis axis = {taps[i], strides[i], dilations[i], padding[i], padding[i]};
    if (named == "same") {
      axis.before = (axis.reach() - 1) / 2;
      axis.after = axis.reach() - 1 - axis.before;
    }
    window.push_back(axis);
  }
  return window;
}

Value convolve(const Call& call, bool transposed) {
  const Value weights = call.tensor("weight");
  Integers taps;
  for (int axis = 2; axis < weights.rank(); ++axis) taps.push_back(at_largest(weights.size(axis)));
  lower::Window window = window_of(call, taps, false);
  if (transposed) {
    const Integers extra = call.per_axis("output_padding", taps.size(), 0);
    for (size_t i = 0; i < taps.size(); ++i) window[i].after = window[i].after - extra[i];
  }
  const auto function = transposed ? lower::transposed_convolution : lower::convolution;
  return batched(call.self(), taps.size(), [&](Value x) {
    return function(x, weights, call.optional("bias"), window, call.integer("groups", 1));
  });
}

template <size_t kAxes>
Values max_pool(const Call& call) {
  const lower::Window window = window_of(call, call.per_axis("kernel_size", kAxes, 1), true);
  const bool ceil_mode = call.flag("ceil_mode");
  const auto values = [&](Value x) { return lower::pool(x, window, {.ceil_mode = ceil_mode}); };
  const auto places = [&](Value x) { return lower::max_pool_positions(x, window, ceil_mode); };
  return {batched(call.self(), kAxes, values),
          call.needs_result(1) ? batched(call.self(), kAxes, places) : Value()};
}

template <size_t kAxes>
Value average_pool(const Call& call) {
  const lower::Window window = window_of(call, call.per_axis("kernel_size", kAxes, 1), true);
  const bool ceil_mode = call.flag("ceil_mode");
  return batched(call.self(), kAxes, [&](Value x) {
    if (call.has("divisor_override")) {
      return lower::sum_pool(x, window, ceil_mode) / call.operand("divisor_override");
    }
    return lower::pool(x, window,
                       {Reduction::Mean, ceil_mode, call.flag("count_include_pad", true)});
  });
}

template <Reduction kReduction>
Value adaptive_pool(const Call& call) {
  const std::vector<Size> sizes = call.sizes("output_size");
  return batched(call.self(), sizes.size(),
                 [&](Value x) { return lower::adaptive_pool(x, sizes, kReduction); });
}

/// The overload `vec` has sizes or factors. The others have sizes, and maybe a factor for each.
std::vector<lower::ResizedAxis> resized_axes(const Call& call) {
  const Value x = call.self();
  const std::vector<Size> sizes = call.sizes("output_size");
  const std::vector<double> factors = call.reals("scale_factors");
  const int count = x.rank() - 2;
  if (count < 1 || count > 3 || std::ssize(factors) + std::ssize(sizes) != count ||
      (!sizes.empty() && !factors.empty())) {
    fail("it needs one size or one factor for each spatial axis");
  }
  constexpr std::array kNames = {"scales_d", "scales_h", "scales_w"};
  std::vector<lower::ResizedAxis> axes;
  for (int i = 0; i < count; ++i) {
    lower::ResizedAxis axis = {.axis = i + 2};
    const Size old = x.size(i + 2);
    const double factor = factors.empty()
                              ? call.number(count == 1 ? "scales" : kNames.at(3 - count + i), 0)
                              : factors[i];
    // PyTorch inverts a factor in double, and only then rounds it.
    if (factor > 0) axis.step = scalar(call.graph(), 1 / factor);
    if (factors.empty()) {
      axis.size = sizes[i];
    } else {
      axis.size = lower::scaled_size(old, static_cast<float>(factors[i]));
      // PyTorch multiplies in double.
      if (old.known()) {
        const double size = static_cast<double>(old.value()) * factors[i];
        if (!(size >= 0 && size <= INT32_MAX)) fail("its factor gives a size of {}", size);
        axis.size = static_cast<int64_t>(size);
      }
    }
    axes.push_back(axis);
  }
  return axes;
}

Value nearest(const Call& call) {
  const Value x = call.self();
  std::vector<lower::ResizedAxis> axes = resized_axes(call);
  // PyTorch has a kernel for small images, which ignores the factor of an axis that keeps or
  // doubles its size.
  constexpr int64_t kSmall = 128;
  if (axes.size() == 2 && range_of(axes[0].size + axes[1].size).max <= kSmall) {
    for (lower::ResizedAxis& axis : axes) {
      if (axis.size == x.size(axis.axis) || axis.size == 2 * x.size(axis.axis)) axis.step = {};
    }
  }
  return lower::resize(x, axes, {.coordinates = lower::Coordinates::Asymmetric});
}

Value nearest_exact(const Call& call) {
  return lower::resize(call.self(), resized_axes(call),
                       {.coordinates = lower::Coordinates::Centers});
}

template <Interpolation kInterpolation, bool kAntialias = false>
Value interpolate(const Call& call) {
  const bool corners = call.flag("align_corners");
  std::vector<lower::ResizedAxis> axes = resized_axes(call);
  for (lower::ResizedAxis& axis : axes) {
    const Size from = call.self().size(axis.axis);
    // PyTorch copies a linear or antialiased axis that keeps its size, whatever the factor.
    const bool copied =
        (kInterpolation == Interpolation::Linear || kAntialias) && axis.size == from;
    if (corners || copied) axis.step = {};
    if (corners && kAntialias && !copied) {
      // This filter keeps half-pixel centres, and takes only its step from the corners.
      const auto real = [&](Size n) { return size_scalar(call.graph(), n, DType::Float32); };
      axis.step = real((from - 1) * is_less(1, axis.size)) / real(max(axis.size - 1, 1));
    }
  }
  return lower::resize(call.self(), axes,
                       {.interpolation = kInterpolation,
                        .coordinates = corners && !kAntialias ? lower::Coordinates::AlignCorners
                                                              : lower::Coordinates::HalfPixel,
                        .antialias = kAntialias,
                        .exclude_outside = kAntialias,
                        .cubic_coefficient = kAntialias ? -0.5F : -0.75F});
}

Value grid_sample(const Call& call) {
  const int64_t blend = call.integer("interpolation_mode");
  const int64_t outside = call.integer("padding_mode");
  if (blend < 0 || blend > 2 || outside < 0 || outside > 2) fail("its modes are unknown");
  // PyTorch numbers the modes in the same order.
  return lower::grid_sample(
      call.self(), call.tensor("grid"),
      {static_cast<lower::Sampling::Blend>(blend), static_cast<lower::Sampling::Outside>(outside),
       call.flag("align_corners")});
}

Value affine_grid(const Call& call) {
  const std::vector<Size> sizes = call.sizes("size");
  if (sizes.size() < 4) fail("it needs the size of a batch of images");
  return lower::affine_grid(call.self(), {sizes.begin() + 2, sizes.end()},
                            call.flag("align_corners"));
}

Value im2col(const Call& call) {
  const lower::Window window = window_of(call, call.per_axis("kernel_size", 2, 1), false);
  return batched(call.self(), 2, [&](Value x) {
    lower::check_window(x, window);
    x = pad(x, {0, 0, window[0].before, window[1].before}, {0, 0, window[0].after, window[1].after},
            scalar_like(x, 0));
    for (int i = 1; i >= 0; --i) {
      const lower::WindowAxis axis = {window[i].taps, window[i].stride, window[i].dilation};
      const Size count = (x.size(2 + i) - axis.reach()) / axis.stride + 1;
      x = gather(x, lower::tap_positions(x.graph(), axis, count), 2 + i);
    }
    x = transpose(x, {0, 1, 3, 5, 2, 4});
    return reshape(x, {x.size(0), x.shape().elements(1, 4), x.shape().elements(4, 6)});
  });
}

Value col2im(const Call& call) {
  const lower::Window window = window_of(call, call.per_axis("kernel_size", 2, 1), false);
  return batched(call.self(), 1,
                 [&](Value x) { return lower::overlap_add(x, call.sizes("output_size"), window); });
}

}  // namespace

Operators window_operators() {
  using C = const Call&;
  return {
      {"conv1d conv2d conv3d convolution _convolution",
       +[](C c) { return convolve(c, c.flag("transposed")); },
       Inert{"output_padding benchmark deterministic cudnn_enabled allow_tf32"}},
      {"conv_transpose1d conv_transpose2d conv_transpose3d",
       +[](C c) { return convolve(c, true); }},
      {"max_pool1d max_pool1d_with_indices", max_pool<1>},
      {"max_pool2d max_pool2d_with_indices", max_pool<2>},
      {"max_pool3d max_pool3d_with_indices", max_pool<3>},
      {"avg_pool1d", average_pool<1>},
      {"avg_pool2d", average_pool<2>, Inert{"count_include_pad"}},
      {"avg_pool3d", average_pool<3>, Inert{"count_include_pad"}},
      {"adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d "
       "_adaptive_avg_pool3d",
       adaptive_pool<Reduction::Mean>},
      {"adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
       adaptive_pool<Reduction::Max>},
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", nearest},
      {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
       nearest_exact},
      {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d",
       interpolate<Interpolation::Linear>},
      {"upsample_bicubic2d", interpolate<Interpolation::Cubic>},
      {"_upsample_bilinear2d_aa", interpolate<Interpolation::Linear, true>},
      {"_upsample_bicubic2d_aa", interpolate<Interpolation::Cubic, true>},
      {"grid_sampler grid_sampler_2d grid_sampler_3d", grid_sample},
      {"affine_grid_generator", affine_grid},
      {"im2col", im2col},
      {"col2im", col2im},
  };
}

}  // namespace rt::converter::pt2
