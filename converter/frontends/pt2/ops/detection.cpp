// The operators of torchvision.ops. Its batched_nms is exported as arithmetic around nms.
#include <cmath>

#include "converter/frontends/pt2/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/indexing.h"
#include "converter/lower/sampling.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::pt2 {
namespace {

Value nms(const Call& call) {
  // A box whose corners are the wrong way round overlaps nothing.
  const Values corners = lower::split(call.tensor("dets"), -1, {2, 2});
  const Value boxes = concat({corners[0], lower::maximum(corners[0], corners[1])}, -1);
  const Value scores = call.tensor("scores");
  // torchvision compares a float with a double.
  const double limit = call.number("iou_threshold", 0);
  float overlap = call.real("iou_threshold", 0);
  if (overlap > limit) overlap = std::nextafter(overlap, -INFINITY);
  const Value kept = lower::non_max_suppression(with_rank(boxes, 3), with_rank(scores, 3),
                                                scores.size(0), scalar(call.graph(), overlap), {});
  return lower::slice_at(kept, 1, 2);
}

Value roi_align(const Call& call) {
  const Values columns = lower::split(call.tensor("rois"), 1, {1, 4});
  return lower::roi_align(call.self(), columns[1] * call.number("spatial_scale", 1),
                          squeeze(columns[0], 1),
                          {.height = call.integer("pooled_height"),
                           .width = call.integer("pooled_width"),
                           .samples = call.integer("sampling_ratio"),
                           .centered = call.flag("aligned")});
}

}  // namespace

Operators detection_operators() {
  return {
      {"torchvision.nms", nms},
      {"torchvision.roi_align", roi_align},
  };
}

}  // namespace rt::converter::pt2
