#pragma once

#include <map>

#include "converter/options.h"
#include "converter/quantize/histogram.h"
#include "converter/samples/samples.h"
#include "converter/targets/target.h"

namespace rt::converter {

/// How to quantize float values of one graph, by their ids.
using Ranges = std::map<size_t, Quantization>;

/// Picks a range for each float input and each node's first output, from runs that it is shown.
class Calibrator {
 public:
  /// The graph must outlive this.
  explicit Calibrator(const Graph& graph) : graph_(graph), rows_(graph.value_count()) {}

  /// It serves as long as this lives.
  Runner::Watch watch();
  /// Given a target, it leaves out the inputs of linear layers that had better be quantized
  /// dynamically there.
  Ranges ranges(const Target* target) const;

 private:
  const Graph& graph_;
  /// By id.
  std::map<size_t, Histogram> histograms_;
  std::vector<int64_t> rows_;
};

/// Runs the samples for a Calibrator alone.
Ranges calibrate(const Graph& graph, const Samples& samples, const Progress& progress,
                 const Target* target = nullptr);

}  // namespace rt::converter
