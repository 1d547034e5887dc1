// Buys accuracy with time. The errors of different layers are nearly independent, so they add up.
// A layer's share, its sensitivity, is measured by quantizing it alone, and the steps to more
// precision that remove the most error for their time are taken first.
//
// Errors here are multiples of default_bound(), one for each judged output.
#pragma once

#include <map>
#include <vector>

#include "converter/measure/judge.h"
#include "converter/quantize/apply_plan.h"

namespace rt::converter {

/// Of the worst output, at a layer's first precision and at its present one.
struct Sensitivity {
  double first = 0, now = 0;
};

class Search {
 public:
  /// Measures the sensitivities. The arguments must outlive this.
  Search(const Target& target, const Graph& graph, const Plan& plan, Quantizer& quantizer,
         Runner& runner, const Judge& judge, const Progress& progress);

  /// Gives layers more precision, until plan() should come from these errors to the `allowed` one.
  /// It takes at least one step if one of them is greater.
  void reduce(const std::vector<double>& errors, double allowed);

  Plan plan() const;
  std::map<const Node*, Sensitivity> sensitivities() const;

 private:
  /// A way to quantize a part.
  struct Rung {
    Plan plan;
    double time = 0;
    /// Empty until they are measured.
    std::vector<double> errors;
  };
  /// One layer, or neighbours taken together where there are too many to try one by one.
  struct Part {
    /// As in ladder(), and then float.
    std::vector<Rung> rungs;
    size_t current = 0;
  };

  void add_part(const Target& target, std::span<const Node* const> layers, const Plan& plan);
  void measure(Part& part, size_t rung);
  double error(const Part& part, size_t rung, size_t output) const;
  double total(size_t output) const;
  bool step(const std::vector<double>& goals);

  Quantizer& quantizer_;
  Runner& runner_;
  const Judge& judge_;
  std::vector<Part> parts_;
  /// By rung: the shares of a part's first error that it was measured to leave.
  std::vector<std::vector<double>> left_;
  size_t samples_per_trial_ = 0, trials_left_ = 0;
  /// Of the allowed error. Each further round aims lower, so that few are needed.
  double aim_ = 1;
};

}  // namespace rt::converter
