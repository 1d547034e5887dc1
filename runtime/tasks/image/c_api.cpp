#include "rt/image.h"
#include "rt/rt_image.h"
#include "runtime/core/c/bridge.h"
#include "runtime/tasks/image/answers.h"

namespace {

using namespace rt;

static_assert(static_cast<int>(PixelFormat::Nv12FullRange) == RT_PIXELS_NV12_FULL_RANGE);
static_assert(static_cast<int>(Fit::Letterbox) == RT_FIT_LETTERBOX);
static_assert(static_cast<int>(Task::Segment) == RT_TASK_SEGMENT);
static_assert(kNoClass == RT_NO_CLASS);

Frame from_c(const rt_frame& frame) {
  return {.pixels = frame.pixels,
          .width = frame.width,
          .height = frame.height,
          .format = static_cast<PixelFormat>(frame.format),
          .stride = frame.stride,
          .chroma = frame.chroma,
          .chroma_stride = frame.chroma_stride};
}

Placement from_c(const rt_placement& at) {
  return {at.width,    at.height,   at.scale_x,     at.scale_y,
          at.offset_x, at.offset_y, at.frame_width, at.frame_height};
}

rt_code deliver(const Result<Placement>& result, rt_placement* placement, rt_error* error) {
  if (result.ok() && placement != nullptr) {
    *placement = {result->width,    result->height,   result->scale_x,     result->scale_y,
                  result->offset_x, result->offset_y, result->frame_width, result->frame_height};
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

rt_code rt_model_task(const rt_model* model, rt_image_task* task, rt_error* error) {
  RT_NOT_NULL(model);
  RT_NOT_NULL(task);
  const Result<Task> result = task_of(model->model);
  if (result.ok()) *task = static_cast<rt_image_task>(*result);
  return c::report(result.status(), error);
}

rt_label rt_model_class_label(const rt_model* model, int class_index) {
  rt_label label;
  image::assign(label, model != nullptr ? class_label(model->model, class_index) : "");
  return label;
}

rt_code rt_session_top_classes(const rt_session* session, rt_prediction* best, size_t capacity,
                               size_t* count, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(best);
  RT_NOT_NULL(count);
  return c::deliver(image::find_classes(*session->session, std::span(best, capacity)), count,
                    error);
}

rt_code rt_session_detect(const rt_session* session, const rt_placement* placement,
                          const rt_detect_options* options, rt_detection* found, size_t capacity,
                          size_t* count, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(placement);
  RT_NOT_NULL(found);
  RT_NOT_NULL(count);
  DetectOptions chosen;
  if (options != nullptr && options->threshold != 0) chosen.threshold = options->threshold;
  if (options != nullptr && options->iou != 0) chosen.iou = options->iou;
  return c::deliver(
      image::find_boxes(*session->session, from_c(*placement), std::span(found, capacity), chosen),
      count, error);
}

rt_code rt_session_segment(const rt_session* session, const rt_placement* placement, uint16_t* mask,
                           size_t capacity, rt_error* error) {
  RT_NOT_NULL(session);
  RT_NOT_NULL(placement);
  RT_NOT_NULL(mask);
  return c::report(segment(*session->session, from_c(*placement), {mask, capacity}), error);
}
