// Measures the error that a few layers cause while all others stay in float.
#pragma once

#include <map>
#include <vector>

#include "converter/measure/checkpoints.h"
#include "converter/quantize/apply_plan.h"

namespace rt::converter {

/// Work is counted as in Runner::work(), so that no choice depends on a clock.
class Trials {
 public:
  /// Each trial takes as many samples as `budget` allows for trying every layer of `first` alone,
  /// within limits. The arguments must outlive this.
  Trials(const Graph& graph, const Plan& first, Quantizer& quantizer, Runner& runner,
         const Judge& judge, double budget);

  /// The error of each judged output under a plan for some of the layers, as a multiple of
  /// default_bound().
  std::vector<double> measure(const Plan& plan);
  /// Of a trial that starts at this layer.
  double work(const Node* layer) const;
  /// Of all trials so far.
  double spent() const { return spent_; }

 private:
  void share_out_byte_tensors(const Plan& first);

  struct Layer {
    /// The position of the first node that quantizing it can change.
    size_t start = 0;
    /// The ids of the uint8 tensors whose rounding counts as its error while it is Static.
    std::vector<size_t> byte_tensors;
  };

  const Graph& graph_;
  Quantizer& quantizer_;
  Runner& runner_;
  const Judge& judge_;
  Checkpoints checkpoints_;
  std::map<const Node*, Layer> layers_;
  size_t samples_ = 1;
  double building_ = 0, spent_ = 0;
};

}  // namespace rt::converter
