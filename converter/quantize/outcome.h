// What quantization did to a model and what that cost, for the summary and the report.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  /// Why it has that precision, as a phrase.
  std::string reason;
  /// Whether the search gave it more precision than it had first.
  bool raised = false;
  uint64_t multiply_adds = 0;
  /// The relative error of its weights.
  std::optional<double> weight_error;
  /// With data: the relative error of its result in the converted model, which includes that of
  /// all layers before it.
  std::optional<double> error;
  /// With data: the error of the model's outputs when this layer alone is quantized, at the
  /// precision that it had first and at the one that it has now.
  std::optional<double> first_harm, harm;
  std::optional<InputRange> input;
};

/// An output of the converted model beside the float model's.
struct OutputOutcome {
  std::string name;
  double error = 0;
  /// The share of rows whose greatest element is the same one, for an output that has classes.
  std::optional<double> agreement;
};

struct Outcome {
  /// In the order in which they run.
  std::vector<LayerOutcome> layers;
  /// Empty without data.
  std::vector<OutputOutcome> outputs;
  /// With too few samples to hold any out, the errors are measured on the calibration samples.
  size_t calibration_samples = 0, held_out_samples = 0;
  /// The bound that the errors were held to, if there was one.
  std::optional<double> max_error;
};

}  // namespace rt::converter
