// Buys accuracy with time. The errors of different layers are nearly independent, so their squares
// add up. Each layer's part is measured by quantizing it alone, and the steps to more precision
// that remove the most error for their time are taken first. Only a run of the whole plan ends the
// search.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "converter/quantize/judge.h"

namespace rt::converter {

/// The error of the worst output when a layer alone is quantized.
struct Harm {
  double first = 0, now = 0;
};

class Search {
 public:
  /// The arguments must outlive this.
  Search(const Graph& graph, Plan plan, Judge& judge, const Progress& progress);

  /// Gives layers more precision until no output has a greater error.
  void meet(double max_error);

  const Plan& plan() const { return plan_; }
  /// Under plan(), on all of the judge's samples.
  const std::vector<OutputOutcome>& outputs() const { return outputs_; }
  double worst_error() const;

  /// Does nothing after the first time.
  void measure_harms();
  /// For the nodes of the first plan, once harms have been measured.
  std::map<const Node*, Harm> harms() const;

 private:
  /// A way to quantize a part: nodes that it does not name are float.
  struct Rung {
    Plan plan;
    double time = 0;
    /// The squared error of each output. Empty until it is measured.
    std::vector<double> harm;
  };
  /// One layer, or neighbours taken together where there are too many to try one by one.
  struct Part {
    /// The first is what the part started with, and the last is float.
    std::vector<Rung> rungs;
    size_t current = 0;
  };
  struct Step {
    Part* part;
    size_t rung;
  };

  void add_part(const std::vector<const Node*>& nodes);
  void measure(Rung& rung);
  std::optional<Step> best_step(size_t output);
  void remove_harm(size_t output, double share);

  const Graph& graph_;
  Plan plan_;
  Judge& judge_;
  const Progress& progress_;
  std::vector<OutputOutcome> outputs_;
  std::vector<Part> parts_;
  size_t samples_per_trial_ = 0, trials_left_ = 0;
};

}  // namespace rt::converter
