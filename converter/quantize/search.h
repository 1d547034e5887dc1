// Buys accuracy with time. The errors of different layers are nearly independent, so they add up.
// A layer's share, its sensitivity, is measured by quantizing it alone. The steps to more precision
// that remove the most error for their time are taken first, and those that prove needless are
// taken back.
//
// Sensitivities come from a few samples, and do not add up exactly. So each measurement of the
// whole model corrects them.
//
// Errors here are multiples of default_bound(), one for each judged output.
#pragma once

#include <map>
#include <vector>

#include "converter/quantize/cost.h"
#include "converter/quantize/trials.h"

namespace rt::converter {

/// Of the worst output, at a layer's first precision and at its present one.
struct Sensitivity {
  double first = 0, now = 0;
};

/// What a plan should achieve.
struct Aim {
  /// No output may have more error.
  double most = 0;
  /// Below `most` and down to `enough`, removing an error of 1 is worth `price` nanoseconds.
  double enough = 0, price = 0;
};

class Search {
 public:
  /// Measures the sensitivities, as finely as an error of `goal` calls for. The arguments must
  /// outlive this.
  Search(const Target& target, const Graph& graph, const Plan& first, Quantizer& quantizer,
         Runner& runner, const Judge& judge, double goal, const Progress& progress);

  /// Takes note of the whole model's errors under the last proposal, or before any under `first`.
  void learn(const std::vector<double>& errors);
  /// The fastest plan that it finds for the aim. Unless it `may_lower`, no layer has less precision
  /// than in the last one.
  Plan propose(const Aim& aim, bool may_lower);

  std::map<const Node*, Sensitivity> sensitivities(const Plan& final) const;

 private:
  /// A way to quantize a part.
  struct Rung {
    Plan plan;
    /// As CostModel gives it.
    double time = 0;
    /// Rough guesses at the squared error of its weights and of its inputs, each in a unit of its
    /// own. They choose what to try.
    double weight_noise = 0, input_noise = 0;
    /// Estimated from the part's other rungs until they are measured.
    std::vector<double> errors;
    bool measured = false;
    /// Whether it counts as no gain, because there was no time to measure it.
    bool distrusted = false;
  };
  /// One layer, or neighbours taken together where there are too many to try one by one.
  struct Part {
    std::vector<const Node*> layers;
    /// As in ladder() but without those that repeat or are slower than float, and then float.
    std::vector<Rung> rungs;
    size_t current = 0;
    /// By output: what its errors must be multiplied by to explain those of the whole model.
    std::vector<double> factors;

    double error(size_t rung, size_t output) const {
      return factors[output] * rungs[rung].errors[output];
    }
    /// Whether the higher rung takes at most `price` more time for each error that it removes.
    bool pays(size_t low, size_t high, double price) const;
    void estimate_untried(size_t output);
  };
  /// Of the whole model.
  struct Measurement {
    /// By part.
    std::vector<size_t> rungs;
    std::vector<double> errors;
  };

  Part make_part(std::span<const Node* const> layers);
  bool split_most_promising(double least_error);
  void measure(Part& part, size_t rung);
  void fit_factors(size_t output);
  std::vector<double> totals() const;
  void try_or_take(Part& part, size_t rung);
  bool raise(double goal, double price);
  bool lower(double goal, double price);

  const Target& target_;
  const Plan& first_;
  double fragile_;
  CostModel costs_;
  Trials trials_;
  std::vector<Part> parts_;
  std::vector<Measurement> measurements_;
  /// Trials of further rungs end when Trials::spent() reaches this.
  double limit_ = 0;
};

}  // namespace rt::converter
