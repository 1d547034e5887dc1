#include "runtime/tasks/image/candidates.h"

#include "runtime/tasks/image/best.h"

namespace rt::image {
namespace {

bool is_better(const Candidate& a, const Candidate& b) {
  if (a.probability != b.probability) return a.probability > b.probability;
  return a.row != b.row ? a.row < b.row : a.class_index < b.class_index;
}

/// Where the numbers of a row lie in the output of boxes.
struct Cells {
  Cells(const TaskOutputs& outputs, size_t row) {
    const bool planes = outputs.spec.layout == OutputLayout::YoloV8;
    first = planes ? row : row * static_cast<size_t>(outputs.sizes.columns);
    step = planes ? static_cast<size_t>(outputs.sizes.candidates) : 1;
  }
  size_t operator[](size_t column) const { return first + column * step; }

  size_t first, step;
};

// These two call `offer(probability, class)`, and give false for a row that holds NaN.

/// For a model that has chosen the class itself. A negative one marks a row that is not in use.
template <class Offer>
bool read_chosen_class(const TaskOutputs& outputs, size_t row, const Offer& offer) {
  const bool joined = outputs.spec.layout == OutputLayout::YoloEndToEnd;
  const Cells cells(outputs, row);
  const Probabilities scores(joined ? outputs.boxes : outputs.scores, joined ? cells[4] : row, 1, 1,
                             outputs.spec.function);
  const float probability = scores.of_score(scores.score(0));
  // A quantized id is only near a whole number.
  const float id = std::round(joined ? outputs.boxes[cells[5]] : outputs.classes[row]);
  if (!std::isfinite(probability) || !(id < 0x1p31F)) return false;
  const float least = outputs.spec.background == Background::First ? 1 : 0;
  if (id >= least) offer(probability, static_cast<size_t>(id));
  return true;
}

template <class Offer>
bool read_scores(const TaskOutputs& outputs, size_t row, const Offer& offer) {
  const TaskSpec& spec = outputs.spec;
  const auto classes = static_cast<size_t>(outputs.sizes.classes);
  const Cells cells(outputs, row);
  const bool objectness = spec.layout == OutputLayout::YoloV5;
  const Probabilities scores =
      has_role(spec.layout, Role::Scores)
          ? Probabilities(outputs.scores, row * classes, 1, classes, spec.function)
          : Probabilities(outputs.boxes, cells[objectness ? 5 : 4], cells.step, classes,
                          spec.function);
  const size_t first = spec.background == Background::First ? 1 : 0;
  const size_t end = spec.background == Background::Last ? classes - 1 : classes;

  // As these models are evaluated, a box may stand for an object of each class.
  if (spec.layout == OutputLayout::Ssd ||
      (spec.layout == OutputLayout::Detr && spec.function == ScoreFunction::Sigmoid)) {
    for (size_t i = first; i < end; ++i) {
      const float probability = scores.of_score(scores.score(i));
      if (!std::isfinite(probability)) return false;
      offer(probability, i);
    }
    return true;
  }

  size_t best = first;
  float greatest = -INFINITY;
  for (size_t i = first; i < end; ++i) {
    const float score = scores.score(i);
    if (score <= greatest) continue;
    if (std::isnan(score)) return false;
    greatest = score;
    best = i;
  }
  float probability = scores.of_score(greatest);
  if (objectness) {
    const float object = outputs.boxes[cells[4]];
    probability *= spec.function == ScoreFunction::Sigmoid ? scores.of_score(object) : object;
  }
  if (!std::isfinite(probability)) return false;
  offer(probability, best);
  return true;
}

}  // namespace

Result<std::span<Candidate>> next_candidates(const TaskOutputs& outputs, float threshold,
                                             const std::optional<Candidate>& after,
                                             std::span<Candidate> buffer) {
  auto rows = static_cast<size_t>(outputs.sizes.candidates);
  if (outputs.count.size() != 0) {
    const float count = std::round(outputs.count[0]);
    if (std::isnan(count)) return not_a_number();
    rows = std::min(rows, static_cast<size_t>(std::clamp(count, 0.0F, 0x1p31F)));
  }
  Best ranking(buffer, is_better);
  for (size_t row = 0; row < rows; ++row) {
    const auto offer = [&](float probability, size_t class_index) {
      if (probability <= threshold) return;
      const Candidate candidate = {probability, static_cast<uint32_t>(row),
                                   static_cast<int32_t>(class_index)};
      if (!after || is_better(*after, candidate)) ranking.offer(candidate);
    };
    const bool sound = outputs.sizes.classes == 0 ? read_chosen_class(outputs, row, offer)
                                                  : read_scores(outputs, row, offer);
    if (!sound) return not_a_number();
  }
  return ranking.finish();
}

Box box_of(const TaskOutputs& outputs, size_t row, const Placement& placement) {
  const Cells cells(outputs, row);
  const float a = outputs.boxes[cells[0]], b = outputs.boxes[cells[1]];
  const float c = outputs.boxes[cells[2]], d = outputs.boxes[cells[3]];
  Box box = {a, b, c, d};
  if (outputs.spec.box_format == BoxFormat::Yxyx) box = {b, a, d, c};
  if (outputs.spec.box_format == BoxFormat::CentreSize) {
    box = {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
  }
  const bool fractions = outputs.spec.coordinates == Coordinates::Fractions;
  const auto across = static_cast<float>(fractions ? placement.width : 1);
  const auto down = static_cast<float>(fractions ? placement.height : 1);
  return {placement.frame_x(box.left * across), placement.frame_y(box.top * down),
          placement.frame_x(box.right * across), placement.frame_y(box.bottom * down)};
}

}  // namespace rt::image
