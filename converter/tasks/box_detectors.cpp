// Detectors that give their boxes in one output and their scores in another: SSD and DETR.
#include "converter/ir/traits.h"
#include "converter/tasks/table.h"

namespace rt::converter {
namespace {

using image::Background;
using image::BoxFormat;
using image::Coordinates;
using image::OutputLayout;
using image::Role;
using image::ScoreFunction;

/// TensorFlow, whose images are channels-last, puts y first.
BoxFormat usual_corners(const Evidence& evidence) {
  return evidence.input.steps().channels_first ? BoxFormat::Xyxy : BoxFormat::Yxyx;
}

/// Anchors run along the rows of a grid, so x falls back at the end of each row, and y only at the
/// end of a grid.
BoxFormat corners_of_anchors(const Table& boxes, const Evidence& evidence) {
  const auto falls = [&](int64_t axis) {
    const double half = (boxes.mean(axis) + boxes.mean(axis + 2)) / 2;
    const auto centre = [&](int64_t row) {
      return (boxes.at(row, axis) + boxes.at(row, axis + 2)) / 2;
    };
    return boxes.count(
        [&](int64_t row) { return row > 0 && centre(row - 1) - centre(row) > half; });
  };
  constexpr int64_t kFewestRows = 8;
  if (falls(0) > 2 * falls(1) + kFewestRows) return BoxFormat::Xyxy;
  if (falls(1) > 2 * falls(0) + kFewestRows) return BoxFormat::Yxyx;
  return usual_corners(evidence);
}

Candidate pair_of(OutputLayout layout, const Port& boxes, const Port& scores) {
  Candidate found = {image::default_spec(layout), Certainty::Unlikely};
  found.spec.output(Role::Boxes) = boxes.name;
  found.spec.output(Role::Scores) = scores.name;
  return found;
}

/// The offsets from anchors, which many models give in this shape, are no corners.
Candidate as_ssd(Evidence& evidence, const Port& box_port, const Port& score_port) {
  Candidate found = pair_of(OutputLayout::Ssd, box_port, score_port);
  const int64_t classes = largest_shape(score_port).back();
  const Table boxes(evidence.trial(box_port));
  const Table scores(evidence.trial(score_port));
  const bool probabilities = evidence.holds_probabilities(score_port);
  if (!probabilities) {
    found.spec.function = classes == 1 ? ScoreFunction::Sigmoid : ScoreFunction::Softmax;
  }
  const auto sums_to_one = [&](int64_t row) {
    double sum = 0;
    for (int64_t c = 0; c < classes; ++c) sum += scores.at(row, c);
    return std::abs(sum - 1) < 0.05;
  };
  const bool exclusive = !probabilities || scores.count(sums_to_one) == scores.rows();
  const bool one_unlabelled = evidence.classes + 1 == static_cast<size_t>(classes);
  if (classes == 1 || !(exclusive || one_unlabelled)) {
    found.spec.background = Background::None;
  } else if (scores.leads(classes - 1) && probabilities && scores.mean(classes - 1) > 0.9) {
    found.spec.background = Background::Last;
  }
  if (!boxes.has_boxes() || !boxes.are_corners()) return found;
  found.spec.box_format = corners_of_anchors(boxes, evidence);
  found.spec.coordinates = boxes.coordinates();
  found.certainty = probabilities ? Certainty::Sure : Certainty::Possible;
  return found;
}

/// With a softmax and a class for no object, and with a sigmoid.
std::array<Candidate, 2> as_detr(Evidence& evidence, const Port& box_port, const Port& score_port) {
  Candidate softmax = pair_of(OutputLayout::Detr, box_port, score_port);
  Candidate sigmoid = softmax;
  sigmoid.spec.function = ScoreFunction::Sigmoid;
  sigmoid.spec.background = Background::None;
  const bool named = box_port.name == "pred_boxes" && mentions(score_port.name, {"logits"});
  if (!named && (ending_of(box_port.value).kind != Ending::Sigmoid ||
                 evidence.holds_probabilities(score_port))) {
    return {softmax, sigmoid};
  }
  softmax.certainty = sigmoid.certainty = Certainty::Possible;
  const auto classes = static_cast<size_t>(largest_shape(score_port).back());
  // COCO numbers its 80 classes up to 90.
  const size_t labels = evidence.description.classes != 0 ? evidence.description.classes
                        : classes == 92 || classes == 91  ? 91
                                                          : 0;
  if (classes == labels + 1 && labels != 0) {
    softmax.certainty = Certainty::Sure;
  } else if (classes == labels || classes == 1) {
    sigmoid.certainty = Certainty::Sure;
  } else if (classes == evidence.classes + 1) {
    softmax.certainty = Certainty::Sure;
  } else {
    // Most queries find nothing. Then the last class wins, or else no class has a positive logit.
    const Table scores(evidence.trial(score_port));
    const auto last = static_cast<int64_t>(classes) - 1;
    const auto is_empty = [&](int64_t row) {
      for (int64_t c = 0; c <= last; ++c) {
        if (scores.at(row, c) >= 0) return false;
      }
      return true;
    };
    const bool negative = 2 * scores.count(is_empty) > scores.rows();
    if (scores.leads(last) && !negative) softmax.certainty = Certainty::Sure;
    if (negative && !scores.leads(last)) sigmoid.certainty = Certainty::Sure;
  }
  return {softmax, sigmoid};
}

/// Whether a list holds whole numbers, even if they were made floats in the end.
bool holds_classes(const Port& port) {
  Value x = port.value;
  while (is_float(x.dtype()) && x.producer() != nullptr &&
         (moves_data(x.producer()->op) || x.producer()->op == Op::Cast)) {
    x = x.producer()->inputs[0];
  }
  if (!is_float(x.dtype()) && size_of(x.dtype()) > 1) return true;
  return mentions(port.name, {"label", "class"}) && !mentions(port.name, {"score", "conf", "prob"});
}

/// After suppression, beside a list of scores and one of classes.
std::optional<Candidate> as_postprocessed(Evidence& evidence, const Port& box_port) {
  const Sizes& shape = box_port.value.shape();
  const Sizes list(shape.begin(), shape.end() - 1);
  Candidate found = {image::default_spec(OutputLayout::SsdPostprocessed), Certainty::Sure};
  image::TaskSpec& spec = found.spec;
  spec.output(Role::Boxes) = box_port.name;
  const auto is_list = [&](const Port& port) {
    // Sizes that depend on data may be equal without being known as such.
    return std::ranges::equal(port.value.shape(), list, {}, at_largest, at_largest);
  };
  const std::vector<Port>& outputs = evidence.graph.outputs;
  if (std::ranges::count_if(outputs, is_list) != 2) return std::nullopt;
  for (const Port& port : outputs) {
    if (is_list(port)) {
      spec.output(holds_classes(port) ? Role::Classes : Role::Scores) = port.name;
    } else if (port.value.rank() >= 1 && port.value.rank() <= 2 && shape.rank() == 3 &&
               largest_shape(port).elements() == at_largest(shape[0])) {
      spec.output(Role::Count) = port.name;
    }
  }
  if (spec.output(Role::Classes).empty() || spec.output(Role::Scores).empty()) return std::nullopt;
  spec.box_format = usual_corners(evidence);
  const Table boxes(evidence.trial(box_port));
  if (boxes.has_boxes()) {
    spec.coordinates = boxes.coordinates();
  } else if (evidence.input.steps().channels_first) {
    // With nothing found, only torchvision's lists, which have no batch, are known to hold pixels.
    spec.coordinates = Coordinates::Pixels;
    if (shape.rank() != 2) found.certainty = Certainty::Possible;
  }
  // A further input may be the size that the boxes are scaled to.
  if (evidence.graph.inputs.size() > 1) found.certainty = Certainty::Unlikely;
  return found;
}

}  // namespace

std::vector<Candidate> find_box_detectors(Evidence& evidence) {
  std::vector<Candidate> found;
  const std::vector<Port>& outputs = evidence.graph.outputs;

  for (const Port& boxes : outputs) {
    const Shape shape = largest_shape(boxes);
    if ((shape.rank() != 2 && shape.rank() != 3) || boxes.value.size(-1) != Size(4)) continue;
    if (const auto candidate = as_postprocessed(evidence, boxes)) found.push_back(*candidate);
    if (shape.rank() != 3 || mentions(boxes.name, {"logit", "score", "conf"})) continue;
    for (const Port& scores : outputs) {
      const Shape other = largest_shape(scores);
      if (&scores == &boxes || other.rank() != 3 || other[1] != shape[1] || other[2] == 0 ||
          !scores.value.size(2).known() || is_named_otherwise(scores) ||
          mentions(scores.name, {"box"})) {
        continue;
      }
      const auto [softmax, sigmoid] = as_detr(evidence, boxes, scores);
      found.insert(found.end(), {softmax, sigmoid});
      found.push_back(as_ssd(evidence, boxes, scores));
      if (softmax.certainty != Certainty::Unlikely) found.back().certainty = Certainty::Unlikely;
    }
  }
  return found;
}

}  // namespace rt::converter
