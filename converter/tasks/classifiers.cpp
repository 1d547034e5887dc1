// Classifiers of whole images, and of pixels. By its shape, a row of logits may as well be an
// embedding, and planes of logits may be a depth map or a picture, so more must speak for them.
#include <algorithm>
#include <cstdlib>

#include "converter/tasks/evidence.h"

namespace rt::converter {
namespace {

using image::OutputLayout;
using image::ScoreFunction;

/// ImageNet's 1000 classes, with a background or without, and its larger sets.
bool is_imagenet(int64_t classes) {
  return classes == 1000 || classes == 1001 || classes == 11821 || classes == 21841 ||
         classes == 21843;
}

bool holds_scores(const Port& port) { return is_float(port.value.dtype()) || port.scale != 0; }

Candidate candidate_of(OutputLayout layout, const Port& port, bool sure) {
  Candidate found = {image::default_spec(layout), sure ? Certainty::Sure : Certainty::Possible};
  found.spec.output(image::main_role(layout)) = port.name;
  if (is_named_otherwise(port)) found.certainty = Certainty::Unlikely;
  return found;
}

/// The model is run only for a candidate that may be chosen.
ScoreFunction function_for(Evidence& evidence, const Port& port, int64_t classes, bool wanted) {
  if (wanted && evidence.holds_probabilities(port)) return ScoreFunction::None;
  return classes == 1 || evidence.description.multi_label ? ScoreFunction::Sigmoid
                                                          : ScoreFunction::Softmax;
}

bool is_softmax(const Ending& ending, int64_t classes) {
  return classes >= 2 && ending.classes == classes;
}

/// An output as planes that lie over the input.
struct Planes {
  bool channels_first;
  int64_t channels, height, width;
};

bool has_proportions(const Planes& planes, Sides input) {
  // Each side may have been rounded.
  return planes.height >= 2 && planes.width >= 2 &&
         std::abs(planes.height * input.width - planes.width * input.height) <=
             std::max(input.height, input.width);
}

std::optional<Planes> planes_of(const Port& port, const ImageInput& input) {
  const Shape shape = largest_shape(port);
  const Sides sides = sides_of(input);
  if (shape.rank() == 3 || shape.rank() == 2) {
    const Planes one = {true, 1, shape[shape.rank() - 2], shape.back()};
    // Only an input without a batch gives planes without one.
    if (shape.rank() == 3 && input.type().shape.rank() == 3 && shape[0] > 1) {
      const bool first = input.steps().channels_first;
      return first ? Planes{true, shape[0], shape[1], shape[2]}
                   : Planes{false, shape[2], shape[0], shape[1]};
    }
    return has_proportions(one, sides) ? std::optional(one) : std::nullopt;
  }
  if (shape.rank() != 4) return std::nullopt;
  Planes usual = {true, shape[1], shape[2], shape[3]};
  Planes other = {false, shape[3], shape[1], shape[2]};
  if (!input.steps().channels_first) std::swap(usual, other);
  if (!has_proportions(usual, sides) && has_proportions(other, sides)) return other;
  return usual.height >= 2 && usual.width >= 2 ? std::optional(usual) : std::nullopt;
}

/// The heads of a dense detector give scores and offsets on one coarse grid.
bool shares_grid(const Planes& planes, const Evidence& evidence) {
  return std::ranges::any_of(evidence.graph.outputs, [&](const Port& port) {
    const std::optional<Planes> other = planes_of(port, evidence.input);
    return other && other->height == planes.height && other->channels != planes.channels;
  });
}

bool is_segmenter(const Port& port, const Planes& planes, const Evidence& evidence) {
  constexpr int64_t kCoarsest = 16;
  // Pictures, normals and flow have up to four channels, and features have hundreds.
  constexpr int64_t kFewestClasses = 5;
  constexpr int64_t kMostClasses = 255;
  const Sides input = sides_of(evidence.input);
  const bool whole = planes.height == input.height && planes.width == input.width;
  if (!has_proportions(planes, input) || planes.height > input.height ||
      planes.height * kCoarsest < input.height || (!whole && shares_grid(planes, evidence))) {
    return false;
  }
  const Ending ending = ending_of(port.value);
  if (!holds_scores(port) || ending.kind == Ending::ArgMax) return ending.kind == Ending::ArgMax;
  const bool named = mentions(port.name, {"seg", "mask", "semantic"});
  if (planes.channels == 1) {
    return (named || mentions(port.name, {"alpha", "matte", "salien", "foreground"})) &&
           (ending.kind == Ending::Sigmoid || ending.kind == Ending::Linear);
  }
  if (is_softmax(ending, planes.channels)) return true;
  if (static_cast<int64_t>(evidence.classes) == planes.channels) return true;
  if (ending.kind != Ending::Linear) return false;
  return named || mentions(port.name, {"logit"}) || mentions(ending.name, {"classifier", "seg"}) ||
         (whole && planes.channels >= kFewestClasses && planes.channels <= kMostClasses);
}

}  // namespace

std::vector<Candidate> find_classifiers(Evidence& evidence, bool stated) {
  std::vector<Candidate> found;
  for (const Port& port : evidence.graph.outputs) {
    const Shape shape = largest_shape(port);
    if (!holds_scores(port) || shape.rank() == 0) continue;
    const int64_t classes = shape.elements(shape.rank() > 1 ? 1 : 0);
    if (classes == 0 || std::ranges::count(shape, classes) == 0) continue;
    const Ending ending = ending_of(port.value);
    const bool named = mentions(port.name, {"logit", "prob", "class"}) ||
                       (ending.kind == Ending::Linear && mentions(ending.name, {"classifier"}));
    const bool counted = static_cast<int64_t>(evidence.classes) == classes;
    const bool sure =
        is_softmax(ending, classes) || counted ||
        (classes >= 2 && ending.kind != Ending::Normalization && (named || is_imagenet(classes)));
    found.push_back(candidate_of(OutputLayout::Classes, port, sure));
    found.back().spec.function = function_for(evidence, port, classes, sure || stated);
  }
  return found;
}

std::vector<Candidate> find_segmenters(Evidence& evidence, bool stated) {
  std::vector<Candidate> found;
  for (const Port& port : evidence.graph.outputs) {
    const std::optional<Planes> planes = planes_of(port, evidence.input);
    if (!planes || (!holds_scores(port) && planes->channels != 1)) continue;
    const bool sure = is_segmenter(port, *planes, evidence);
    if (!holds_scores(port) || ending_of(port.value).kind == Ending::ArgMax) {
      found.push_back(candidate_of(OutputLayout::ClassIds, port, sure));
      continue;
    }
    OutputLayout layout =
        planes->channels_first ? OutputLayout::ClassPlanes : OutputLayout::ClassPixels;
    if (planes->channels == 1) layout = OutputLayout::Foreground;
    found.push_back(candidate_of(layout, port, sure));
    found.back().spec.function = function_for(evidence, port, planes->channels, sure || stated);
  }
  return found;
}

}  // namespace rt::converter
