// The custom operator that ends an SSD or EfficientDet: it moves anchors by the predicted offsets,
// suppresses boxes that overlap, and gives the best in tensors of a fixed size.
#include <algorithm>
#include <cmath>

#include "converter/frontends/tflite/operators.h"
#include "converter/frontends/tflite/settings.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

/// From offsets and anchors [N, 4], as y, x, height and width, to corners.
Value decode_boxes(Value offsets, Value anchors, const Settings& settings) {
  const std::vector<float> scales = {settings.real("y_scale"), settings.real("x_scale"),
                                     settings.real("h_scale"), settings.real("w_scale")};
  offsets = slice(offsets, 1, 0, 4) / offsets.graph().constant(Constant({4}, scales));
  const Value sizes = slice(anchors, 1, 2, 2);
  const Value centers = slice(offsets, 1, 0, 2) * sizes + slice(anchors, 1, 0, 2);
  return lower::corners_of(concat({centers, lower::exp(slice(offsets, 1, 2, 2)) * sizes}, 1));
}

/// Lists of one length, which the data decides. They are vectors, or have a row for each box.
struct Found {
  Value boxes, classes, scores;
};

/// For scores [C, N].
Found suppress(Value boxes, Value scores, int most, const Settings& settings) {
  // A score that equals the threshold passes.
  const float threshold = std::nextafter(settings.real("nms_score_threshold"), -INFINITY);
  const Value kept = lower::non_max_suppression(
      unsqueeze(boxes, 0), unsqueeze(scores, 0), most,
      scalar_like(scores, settings.real("nms_iou_threshold")), scalar_like(scores, threshold));
  const Value classes = lower::slice_at(kept, 1, 1);
  const Value indices = lower::slice_at(kept, 1, 2);
  const Value places = classes * size_scalar(boxes.graph(), scores.size(1)) + indices;
  return {indices, classes, gather(lower::flatten(scores), places, 0)};
}

/// For scores [N, C]. Each class is suppressed by itself.
Found best_of_each_class(Value boxes, Value scores, int most, const Settings& settings) {
  const Found all = suppress(boxes, transpose(scores, {1, 0}),
                             settings.integer("detections_per_class", 100), settings);
  const auto [best, order] = lower::top_k(all.scores, min(all.scores.size(0), most), 0, true);
  return {gather(all.boxes, order, 0), gather(all.classes, order, 0), best};
}

/// The same, but each box competes with its best class alone, and then gives a row of its best
/// `width` classes.
Found best_of_each_box(Value boxes, Value scores, int most, int width, const Settings& settings) {
  const Value kept =
      suppress(boxes, unsqueeze(reduce(Reduction::Max, scores, {1}, false), 0), most, settings)
          .boxes;
  const auto [best, classes] =
      lower::top_k(gather(scores, kept, 0), min(scores.size(1), width), 1, true);
  return {expand(unsqueeze(kept, 1), best.shape()), classes, best};
}

Values detection_postprocess(const Call& call) {
  const Settings settings(call.context().model.custom_options(call.node()));
  const Value boxes = decode_boxes(squeeze(call.input(0), 0), call.input(2), settings);
  // A first class beyond the stated number is the background.
  const Value all_scores = squeeze(call.input(1), 0);
  const int classes = settings.integer("num_classes");
  const Value scores = slice(all_scores, 1, all_scores.size(1) - classes, classes);

  const int most = settings.integer("max_detections");
  const int width = std::max(settings.integer("max_classes_per_detection", 1), 1);
  const Found found = settings.integer("use_regular_nms", 0) != 0
                          ? best_of_each_class(boxes, scores, most, settings)
                          : best_of_each_box(boxes, scores, most, width, settings);
  // It serves only the regular kind of suppression.
  settings.refuse_unread({"detections_per_class"});
  // With either kind, each output has room for `width` entries for each detection.
  const auto filled = [&](Value x) {
    if (found.scores.rank() == 2) {
      Sizes merged(x.shape().begin() + 1, x.shape().end());
      merged[0] = x.size(0) * width;
      std::vector<Size> after(x.rank());
      after[1] = width - x.size(1);
      x = reshape(pad(x, std::vector<Size>(x.rank()), after, scalar_like(x, 0)), merged);
    }
    return unsqueeze(padded_list(x, Size(most) * width), 0);
  };
  return {filled(gather(boxes, found.boxes, 0)), filled(found.classes), filled(found.scores),
          size_vector(call.graph(), {found.scores.size(0)})};
}

}  // namespace

Value padded_list(Value x, Size length) {
  Sizes shape = x.shape();
  shape[0] = length;
  return slice(concat({x, expand(scalar_like(x, 0), shape)}, 0), 0, 0, length);
}

Operators detection_operators() {
  return {{"custom:TFLite_Detection_PostProcess", detection_postprocess}};
}

}  // namespace rt::converter::tflite
