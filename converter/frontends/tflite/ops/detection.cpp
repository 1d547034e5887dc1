// The custom operator that ends an SSD or EfficientDet: it moves anchors by the predicted offsets,
// suppresses boxes that overlap, and gives the best in tensors of a fixed size.
#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cmath>

#include "converter/frontends/tflite/operators.h"
#include "converter/lower/elementwise.h"
#include "converter/lower/selection.h"
#include "converter/lower/shapes.h"

namespace rt::converter::tflite {
namespace {

class Settings {
 public:
  explicit Settings(std::span<const std::byte> bytes) : bytes_(bytes.size() + 1) {
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(bytes_.data()));
    // With this, the verifier visits a part that is shared only once.
    std::vector<uint8_t> visited;
    if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
        !flexbuffers::VerifyBuffer(bytes_.data(), bytes.size(), &visited)) {
      fail("its options are damaged; download or export the model again");
    }
  }

  float real(const char* key) const { return required(key).AsFloat(); }
  int integer(const char* key) const {
    const double number = required(key).AsDouble();
    if (!(number >= 0 && number <= INT32_MAX)) {
      fail("its option '{}' is {}, but must be a count", key, number);
    }
    return static_cast<int>(number);
  }
  int integer(const char* key, int fallback) const {
    return find(key).IsNull() ? fallback : integer(key);
  }

  void refuse_unread() const {
    // Each of these serves only one of the two kinds of suppression.
    constexpr Inert kInert = {"detections_per_class max_classes_per_detection"};
    const flexbuffers::TypedVector keys = all().Keys();
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::string_view key = keys[i].AsKey();
      // TensorFlow's own notes on a node, such as _output_types, begin with an underscore.
      if (!key.starts_with('_')) reads_.require("option", key, kInert);
    }
  }

 private:
  flexbuffers::Map all() const {
    return flexbuffers::GetRoot(bytes_.data(), bytes_.size() - 1).AsMap();
  }
  flexbuffers::Reference find(const char* key) const {
    reads_.note(key);
    return all()[key];
  }
  flexbuffers::Reference required(const char* key) const {
    if (find(key).IsNull()) fail("its option '{}' is missing", key);
    return find(key);
  }

  /// A copy, for its alignment, and then a zero: the verifier passes a key that has no end.
  std::vector<uint8_t> bytes_;
  mutable Reads reads_;
};

/// From offsets and anchors [N, 4], as y, x, height and width, to corners.
Value decode_boxes(Value offsets, Value anchors, const Settings& settings) {
  const std::vector<float> scales = {settings.real("y_scale"), settings.real("x_scale"),
                                     settings.real("h_scale"), settings.real("w_scale")};
  offsets = slice(offsets, 1, 0, 4) / offsets.graph().constant(Constant({4}, scales));
  const Value sizes = slice(anchors, 1, 2, 2);
  const Value centers = slice(offsets, 1, 0, 2) * sizes + slice(anchors, 1, 0, 2);
  return lower::corners_of(concat({centers, lower::exp(slice(offsets, 1, 2, 2)) * sizes}, 1));
}

/// Vectors of one length, which the data decides.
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

/// The same, but each box competes with its best class alone.
Found best_of_each_box(Value boxes, Value scores, int most, const Settings& settings) {
  if (settings.integer("max_classes_per_detection") != 1) {
    fail("only one class for each detection is supported; export with max_classes_per_detection=1");
  }
  Found found =
      suppress(boxes, unsqueeze(reduce(Reduction::Max, scores, {1}, false), 0), most, settings);
  found.classes = gather(reduce(Reduction::ArgMax, scores, {1}, false), found.boxes, 0);
  return found;
}

Values detection_postprocess(const Call& call) {
  const Settings settings(call.context().model.custom_options(call.node()));
  const Value boxes = decode_boxes(squeeze(call.input(0), 0), call.input(2), settings);
  // A first class beyond the stated number is the background.
  const Value all_scores = squeeze(call.input(1), 0);
  const int classes = settings.integer("num_classes");
  const Value scores = slice(all_scores, 1, all_scores.size(1) - classes, classes);

  const int most = settings.integer("max_detections");
  const Found found = settings.integer("use_regular_nms", 0) != 0
                          ? best_of_each_class(boxes, scores, most, settings)
                          : best_of_each_box(boxes, scores, most, settings);
  settings.refuse_unread();
  const auto filled = [&](Value x) {
    Sizes shape = x.shape();
    shape[0] = most;
    return unsqueeze(slice(concat({x, expand(scalar_like(x, 0), shape)}, 0), 0, 0, most), 0);
  };
  return {filled(gather(boxes, found.boxes, 0)), filled(found.classes), filled(found.scores),
          size_vector(call.graph(), {found.scores.size(0)})};
}

}  // namespace

Operators detection_operators() {
  return {{"custom:TFLite_Detection_PostProcess", detection_postprocess}};
}

}  // namespace rt::converter::tflite
