#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "converter/quantize/outcome.h"
#include "converter/quantize/plan.h"

namespace rt::converter {

/// Runs plans on the real runtime, and compares their outputs with those of the float graph.
class Judge {
 public:
  /// The arguments must outlive this. The graph is the same after each call as before it.
  Judge(Graph& graph, const Ranges& ranges, const MomentsByNode& moments,
        const std::vector<Sample>& samples);

  /// Fewer than were given, if their outputs would take too much memory.
  size_t samples() const { return expected_.size(); }
  /// Of the float graph, on the mean sample.
  uint64_t multiply_adds() const { return multiply_adds_; }

  /// The name of an output that scores something which too few of the samples show.
  std::optional<std::string> idle_detector() const;

  /// On the first `count` samples.
  std::vector<OutputOutcome> measure(const Plan& plan, size_t count);
  /// The quantized graph, with the model's own outputs.
  std::unique_ptr<Graph> build(const Plan& plan);

 private:
  /// The same with the judged outputs.
  std::unique_ptr<Graph> build_trial(const Plan& plan);

  Graph& graph_;
  const Ranges& ranges_;
  const MomentsByNode& moments_;
  const std::vector<Sample>& samples_;
  std::vector<Port> judged_;
  /// By sample, then by judged output.
  std::vector<std::vector<Constant>> expected_;
  uint64_t multiply_adds_ = 0;
  FittedWeights fitted_;
};

}  // namespace rt::converter
