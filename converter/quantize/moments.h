#pragma once

#include <map>
#include <memory>
#include <vector>

#include "converter/options.h"
#include "converter/samples/samples.h"

namespace rt::converter {

/// What the rows of K inputs that meet a product's weights were like in calibration.
struct Moments {
  /// [groups, K]. In a depthwise convolution each channel is a group.
  std::vector<float> means;
  /// [groups, K, K]: how much of the error in weight j is best made up for in a later weight k, at
  /// row k and column j. Empty where that would not pay, or would not fit in memory.
  std::vector<float> feedback;
};

/// Products that read the same rows share their entry.
using MomentsByNode = std::map<const Node*, std::shared_ptr<const Moments>>;

/// Runs the samples, and measures the inputs of these float products. One whose inputs were not
/// finite gets no entry. `watch` is shown the same runs.
MomentsByNode measure_inputs(const Graph& graph, const std::vector<const Node*>& products,
                             const Samples& samples, const Progress& progress,
                             const Runner::Watch& watch = {});

}  // namespace rt::converter
