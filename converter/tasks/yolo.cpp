// Detectors that give boxes and scores in one output. Many export their raw offsets in the same
// shapes, so without metadata the numbers themselves must look like boxes and probabilities.
#include "converter/tasks/table.h"

namespace rt::converter {
namespace {

using image::BoxFormat;
using image::Coordinates;
using image::OutputLayout;

/// Whether there are `anchors` candidates for each cell of a pyramid of two or more grids.
bool fills_grids(int64_t candidates, int64_t anchors, Sides input) {
  constexpr int64_t kCoarsest = 128;
  for (int64_t finest = 4; finest <= 32; finest *= 2) {
    int64_t cells = 0;
    for (int64_t stride = finest; stride <= kCoarsest; stride *= 2) {
      cells += ((input.height + stride - 1) / stride) * ((input.width + stride - 1) / stride);
      if (stride > finest && cells * anchors == candidates) return true;
    }
  }
  return false;
}

/// How many coefficients each candidate has for the prototypes of masks, which are a second output.
int64_t mask_coefficients(const Evidence& evidence) {
  const std::vector<Port>& outputs = evidence.graph.outputs;
  if (outputs.size() != 2) return 0;
  for (const Port& port : outputs) {
    const Shape shape = largest_shape(port);
    if (shape.rank() == 4) return shape[evidence.input.steps().channels_first ? 1 : 3];
  }
  return 0;
}

/// The angle of a rotated box may pass for a probability, but decoding the box takes its sine.
bool has_angles(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node* node) {
    return node->op == Op::Unary && node->attributes.unary == UnaryFunction::Sin;
  });
}

/// Sets the format, and tells whether the boxes lie on the picture.
bool read_boxes(const Table& table, Sides picture, image::TaskSpec& spec) {
  const auto side = static_cast<float>(std::max(picture.height, picture.width));
  const bool pixels = spec.coordinates == Coordinates::Pixels;
  const double middle = pixels ? static_cast<double>(picture.width) / 2 : 0.5;
  // Sizes that exceed their centres would pass for corners, but these would not be spread evenly.
  if (table.are_corners() && std::abs((table.mean(0) + table.mean(2)) / 2 - middle) <
                                 std::min(middle / 4, std::abs(table.mean(0) - middle))) {
    spec.box_format = BoxFormat::Xyxy;
    return true;
  }
  const float extent = pixels ? side : 1;
  // The centres of boxes with learned sides may lie some cells outside a small picture.
  const float margin = pixels ? std::max(side / 4, 256.0F) : 0.25F;
  return table.within(0, 2, -margin, extent + margin) && table.within(2, 2, 0, INFINITY);
}

class Finder {
 public:
  Finder(Evidence& evidence, const Port& port)
      : evidence_(evidence),
        port_(port),
        shape_(largest_shape(port)),
        detector_(evidence.description.detector),
        labels_(static_cast<int64_t>(evidence.classes)) {}

  /// Rows of a box, a score and a class.
  std::optional<Candidate> end_to_end() {
    const int64_t columns = shape_[2];
    const bool known = detector_ != Detector::Unknown && detector_ != Detector::YoloV5;
    if (!port_.value.size(2).known() || columns < 6 || (columns > 6 && !known)) return std::nullopt;
    Candidate found = start(OutputLayout::YoloEndToEnd);
    if (columns > 6 && (on_grids(columns) || (detector_ == Detector::Yolo && columns > shape_[1])))
      return found;
    if (detector_ == Detector::YoloEndToEnd && evidence_.description.pixels) {
      return Candidate{found.spec, Certainty::Sure};
    }
    if (!known && on_grids(shape_[1])) return found;
    const Table table(evidence_.trial(port_));
    const auto has_class = [&](int64_t row) {
      return table.at(row, 5) >= 0 && table.at(row, 5) == std::floor(table.at(row, 5));
    };
    if (table.count(has_class) < table.rows() || !table.are_probabilities(4, 1)) return found;
    const bool like_rt_detr = !known && table.are_probabilities(0, 4) && !table.are_corners();
    if (detector_ == Detector::RtDetr || like_rt_detr) {
      found.spec.box_format = BoxFormat::CentreSize;
      found.spec.coordinates = Coordinates::Fractions;
    } else if (table.has_boxes()) {
      found.spec.coordinates = table.coordinates();
    } else if (!evidence_.input.steps().channels_first) {
      found.spec.coordinates = Coordinates::Fractions;
    }
    // Suppression may leave nothing of the trial picture. Then only Ultralytics' name is left.
    const bool shown =
        like_rt_detr || (table.has_boxes() && table.are_corners()) || port_.name == "output0";
    found.certainty = known || shown ? Certainty::Sure : Certainty::Possible;
    return found;
  }

  /// A box and the scores of all classes for each anchor.
  std::optional<Candidate> dense(OutputLayout layout) {
    const bool planes = layout == OutputLayout::YoloV8;
    const int64_t columns = shape_[planes ? 1 : 2];
    const int64_t candidates = shape_[planes ? 2 : 1];
    const int64_t first = layout == OutputLayout::YoloV5 ? 5 : 4;
    const int64_t room = columns - first;
    if (room < 1 || !port_.value.size(planes ? 1 : 2).known()) return std::nullopt;
    Candidate found = start(layout);
    const int64_t masks = mask_coefficients(evidence_);
    const int64_t classes = room > masks && room != labels_ ? room - masks : room;

    const auto named = static_cast<int64_t>(evidence_.description.classes);
    if (layout == stated_layout() && named <= room && (named == classes || candidates > columns)) {
      if (named < room) found.spec.class_count = static_cast<int>(named);
      if (detector_ == Detector::RtDetr) {
        found.spec.coordinates = Coordinates::Fractions;
        found.spec.suppress = false;
      } else if (!evidence_.description.pixels) {
        found.spec.coordinates = Table(evidence_.trial(port_), planes).coordinates();
      }
      return Candidate{found.spec, Certainty::Sure};
    }

    if (classes < room) found.spec.class_count = static_cast<int>(classes);
    if (has_angles(evidence_.graph)) return found;
    const bool gridded = on_grids(candidates);
    if (candidates <= columns && !gridded && classes != labels_ && classes != 80) return found;
    const Table table(evidence_.trial(port_), planes);
    if (!table.has_boxes()) return found;
    // A stated layout needs these even if the rest is not as expected.
    found.spec.coordinates = table.coordinates();
    if (!table.are_probabilities(4, first - 4 + classes) ||
        !read_boxes(table, evidence_.trial_sides(), found.spec)) {
      return found;
    }
    // Nothing in a row says whether its fifth number is an objectness or a class. YOLOv5 has three
    // anchors in a cell, and COCO has 80 classes.
    const bool triple = fills_grids(candidates, 3, sides_of(evidence_.input));
    const bool counted = labels_ != 0 ? classes == labels_ : classes == 80 && !triple;
    const bool arranged = planes || counted || (first == 5 && triple && classes + 1 != labels_);
    // Any plane of probabilities would pass for boxes in fractions.
    const bool pixels = found.spec.coordinates == Coordinates::Pixels;
    if (!pixels && ending_of(port_.value).kind != Ending::Other) return found;
    const bool placed = gridded || pixels;
    found.certainty = arranged && placed ? Certainty::Sure : Certainty::Possible;
    return found;
  }

 private:
  Candidate start(OutputLayout layout) const {
    Candidate found = {image::default_spec(layout), Certainty::Unlikely};
    found.spec.output(image::Role::Boxes) = port_.name;
    return found;
  }

  bool on_grids(int64_t candidates) const {
    const Sides input = sides_of(evidence_.input);
    return fills_grids(candidates, 1, input) || fills_grids(candidates, 3, input);
  }

  std::optional<OutputLayout> stated_layout() const {
    if (detector_ == Detector::YoloV5) return OutputLayout::YoloV5;
    if (detector_ == Detector::Yolo) return OutputLayout::YoloV8;
    if (detector_ == Detector::RtDetr) return OutputLayout::YoloV8Rows;
    return std::nullopt;
  }

  Evidence& evidence_;
  const Port& port_;
  Shape shape_;
  Detector detector_;
  int64_t labels_;
};

}  // namespace

std::vector<Candidate> find_yolo_detectors(Evidence& evidence) {
  std::vector<Candidate> found;
  for (const Port& port : evidence.graph.outputs) {
    if (port.value.rank() != 3 || is_named_otherwise(port) || mentions(port.name, {"logit"}))
      continue;
    if (ending_of(port.value).kind == Ending::Normalization) continue;
    Finder finder(evidence, port);
    const size_t start = found.size();
    const auto add = [&](std::optional<Candidate> candidate) {
      if (!candidate) return;
      // The layouts are tried from the most telling to the least.
      const bool settled =
          std::any_of(found.begin() + static_cast<ptrdiff_t>(start), found.end(),
                      [](const Candidate& c) { return c.certainty == Certainty::Sure; });
      if (settled) candidate->certainty = Certainty::Unlikely;
      found.push_back(*candidate);
    };
    add(finder.end_to_end());
    for (const OutputLayout layout :
         {OutputLayout::YoloV8, OutputLayout::YoloV5, OutputLayout::YoloV8Rows}) {
      add(finder.dense(layout));
    }
  }
  return found;
}

}  // namespace rt::converter
