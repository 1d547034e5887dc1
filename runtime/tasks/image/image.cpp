#include "rt/image.h"

#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/image/fill.h"
#include "runtime/tasks/image/fit.h"
#include "runtime/tasks/image/frame.h"

namespace rt {
namespace {

Status check_fit(Fit fit) {
  RT_REQUIRE(fit >= Fit::Default && fit <= Fit::Letterbox, "there is no fit {}",
             static_cast<int>(fit));
  return {};
}

}  // namespace

Result<Placement> set_image(Session& session, const Frame& frame, const ImageOptions& options) {
  const StandardFloatMode mode;
  RT_TRY(image::check_frame(frame));
  RT_TRY(check_fit(options.fit));
  const Model model = session.model();
  const Result<size_t> input = image::find_image_input(model);
  RT_TRY(input.status());
  Result<image::Preprocessing> steps = image::read_preprocessing(model);
  RT_TRY(steps.status());
  if (options.fit != Fit::Default) steps->fit = options.fit;

  const PortInfo port = model.input(*input);
  RT_TRY(image::check_tensor(port.dtype, port.max_shape, *steps));
  const size_t y = steps->height_axis(port.max_shape.rank());
  const bool square = !port.dimensions[y].empty() && port.dimensions[y] == port.dimensions[y + 1];
  const Shape shape = image::shape_for({frame.height, frame.width},
                                       {port.min_shape, port.max_shape, square}, *steps);
  const Result<std::span<std::byte>> bytes = session.resize_input(*input, shape);
  RT_TRY(bytes.status());
  return image::fill(frame, *steps, port.dtype, shape, bytes->data());
}

Result<Placement> resize_frame(const Frame& frame, const Canvas& canvas, Fit fit, int short_side) {
  const StandardFloatMode mode;
  RT_TRY(image::check_frame(frame));
  RT_TRY(check_fit(fit));
  RT_REQUIRE(canvas.pixels != nullptr, "the canvas's pixels are null");
  RT_REQUIRE(short_side >= 0 && short_side <= image::kMaxSide,
             "the short side is {}, but must be from 0 to {}", short_side, image::kMaxSide);
  const image::Preprocessing steps = {.fit = fit, .short_side = short_side};
  const Shape shape = {canvas.height, canvas.width, canvas.channels};
  RT_TRY(image::check_tensor(DType::UInt8, shape, steps));
  return image::fill(frame, steps, DType::UInt8, shape, canvas.pixels);
}

}  // namespace rt
