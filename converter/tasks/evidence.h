// What a model shows of the meaning of its outputs.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "converter/tasks/description.h"
#include "runtime/tasks/image/task.h"

namespace rt::converter {

/// The last operator that did more to a tensor than move, resize, average or quantize it.
struct Ending {
  enum Kind { Other, Linear, Relu, Softmax, LogSoftmax, Sigmoid, ArgMax, Normalization };
  Kind kind = Other;
  /// For a softmax: how many elements sum to 1.
  int64_t classes = 0;
  /// In the source model.
  std::string name;
};

Ending ending_of(Value x);

/// With every dimension at its maximum.
Shape largest_shape(const Port& port);

/// Whether the text holds one of the words, which are in lower case, in any letter case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> words);

/// Whether an output's name says that it holds something else than scores or boxes.
bool is_named_otherwise(const Port& port);

class Evidence {
 public:
  /// The graph is optimized, but not yet quantized. `label_count` is 0 if it is not known.
  Evidence(const Graph& of, const ImageInput& image, const Description& told, size_t label_count)
      : graph(of), input(image), description(told), classes(label_count) {}

  const Graph& graph;
  const ImageInput& input;
  const Description& description;
  const size_t classes;

  /// An output for a generated picture, as real numbers. The model runs when this is first called.
  /// Null if it cannot run.
  const Constant* trial(const Port& output);
  /// Of that picture.
  Sides trial_sides() const;
  /// Whether the output is known to lie between 0 and 1.
  bool holds_probabilities(const Port& output);

 private:
  std::optional<std::vector<Constant>> trial_;
};

/// Unlikely layouts fit the shapes, but something else speaks against them.
enum class Certainty { Unlikely, Possible, Sure };

struct Candidate {
  /// Its names point into the graph.
  image::TaskSpec spec;
  Certainty certainty;
};

// Each gives the ways in which the outputs can be read for its task. The details of one that is not
// sure are worked out only if the task is `stated`.

std::vector<Candidate> find_classifiers(Evidence& evidence, bool stated);
std::vector<Candidate> find_segmenters(Evidence& evidence, bool stated);
/// Detectors with all in one output, and those with several.
std::vector<Candidate> find_yolo_detectors(Evidence& evidence);
std::vector<Candidate> find_box_detectors(Evidence& evidence);

}  // namespace rt::converter
