#include "rt/image.h"
#include "rt/rt_image.h"
#include "runtime/core/c/bridge.h"

namespace {

using namespace rt;

static_assert(static_cast<int>(PixelFormat::Nv12FullRange) == RT_PIXELS_NV12_FULL_RANGE);
static_assert(static_cast<int>(Fit::Letterbox) == RT_FIT_LETTERBOX);

Frame from_c(const rt_frame& frame) {
  return {.pixels = frame.pixels,
          .width = frame.width,
          .height = frame.height,
          .format = static_cast<PixelFormat>(frame.format),
          .stride = frame.stride,
          .chroma = frame.chroma,
          .chroma_stride = frame.chroma_stride};
}

rt_code deliver(const Result<Placement>& result, rt_placement* placement, rt_error* error) {
  if (result.ok() && placement != nullptr) {
    *placement = {result->width,   result->height,   result->scale_x,
                  result->scale_y, result->offset_x, result->offset_y};
  }
  return c::report(result.status(), error);
}

}  // namespace

rt_code rt_session_set_image(rt_session* session, const rt_frame* frame,
                             const rt_image_options* options, rt_placement* placement,
                             rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(frame);
  const Fit fit = options != nullptr ? static_cast<Fit>(options->fit) : Fit::Default;
  return deliver(set_image(*session->session, from_c(*frame), {.fit = fit}), placement, error);
}

rt_code rt_resize_frame(const rt_frame* frame, const rt_canvas* canvas, rt_fit fit, int short_side,
                        rt_placement* placement, rt_error* error) {
  RT_NOT_NULL(frame);
  RT_NOT_NULL(canvas);
  const Canvas target = {canvas->pixels, canvas->width, canvas->height, canvas->channels};
  return deliver(resize_frame(from_c(*frame), target, static_cast<Fit>(fit), short_side), placement,
                 error);
}
