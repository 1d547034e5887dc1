// What quantization did to a model and what that cost, for the summary and the report.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converter/measure/judge.h"

namespace rt::converter {

/// The input of a layer in the float model, on the held-out samples.
struct InputRange {
  float seen_min = 0, seen_max = 0;
  /// What the bytes can stand for, if the layer has a fixed input scale. Otherwise as seen.
  float min = 0, max = 0;
  /// The share of the values that lay outside min to max.
  double clipped = 0;
};

/// A node that has weights.
struct LayerOutcome {
  /// In the source model, so any bytes at all.
  std::string name;
  /// Such as "Conv".
  std::string type;
  /// "static", "dynamic", "blocks", "stored" or "float"; "source" if it arrived quantized.
  std::string precision;
  int headroom = 0;
  /// As in Choice.
  bool by_position = false;
  /// Why it has that precision, as a phrase.
  std::string reason;
  /// Whether the search gave it more precision than it had first.
  bool raised = false;
  uint64_t multiply_adds = 0;
  /// Estimated nanoseconds on one core of the target, unless it arrived quantized.
  std::optional<double> time;
  /// How much of that time it took on by being raised.
  double added_time = 0;
  /// The relative error of its weights.
  std::optional<double> weight_error;
  /// The relative error of its result in the converted model, which includes that of all layers
  /// before it.
  std::optional<double> error;
  /// The error of the worst output when this layer alone is quantized, as a share of the default
  /// bound: at the precision that it had first, and at the one that it has now.
  std::optional<double> first_sensitivity, sensitivity;
  std::optional<InputRange> input;
};

struct Outcome {
  /// In the order in which they run.
  std::vector<LayerOutcome> layers;
  /// Empty if nothing was quantized.
  std::vector<OutputOutcome> outputs;
  /// What they were measured on, such as "16 held-out samples".
  std::string samples;
  /// As Samples::preprocessing() gives it.
  std::string preprocessing;
  /// The multiple of default_bound() that the outputs were held to, if they were.
  std::optional<double> allowance;
};

}  // namespace rt::converter
