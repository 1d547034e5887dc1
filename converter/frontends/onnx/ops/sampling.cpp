#include "converter/lower/sampling.h"
#include "converter/frontends/onnx/operators.h"
#include "converter/frontends/onnx/window.h"

namespace rt::converter::onnx {
namespace {

Value affine_grid(const Call& call) {
  const std::vector<Size> shape = call.sizes(1, "size");
  if (shape.size() < 3) fail("its 'size' needs a batch, channels and a spatial axis");
  return lower::affine_grid(call.input(0), {shape.begin() + 2, shape.end()},
                            call.flag("align_corners"));
}

Value grid_sample(const Call& call) {
  // Opset 20 renamed the modes.
  const size_t mode =
      call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"}) % 3;
  const size_t outside = call.choice("padding_mode", {"zeros", "border", "reflection"});
  return lower::grid_sample(call.input(0), call.input(1),
                            {.blend = static_cast<lower::Sampling::Blend>(mode),
                             .outside = static_cast<lower::Sampling::Outside>(outside),
                             .align_corners = call.flag("align_corners")});
}

Value roi_align(const Call& call) {
  const bool centered = call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                                          {"half_pixel", "output_half_pixel"}) == 0;
  return lower::roi_align(
      call.input(0), call.input(1) * call.real("spatial_scale", 1), call.input(2),
      {.height = call.integer("output_height", 1),
       .width = call.integer("output_width", 1),
       .samples = call.integer("sampling_ratio", 0),
       .centered = centered,
       .reduction = call.choice("mode", {"avg", "max"}) == 0 ? Reduction::Mean : Reduction::Max});
}

Value deform_conv(const Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  const lower::Deformation deformation = {.offsets = call.input(2),
                                          .mask = call.optional_input(4),
                                          .groups = call.integer("offset_group", 1)};
  return lower::deformable_convolution(x, weights, call.optional_input(3),
                                       read_window(call, x, weights), call.integer("group", 1),
                                       deformation);
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", affine_grid},
      {"DeformConv", deform_conv},
      {"GridSample", grid_sample},
      {"RoiAlign", roi_align},
  };
}

}  // namespace rt::converter::onnx
