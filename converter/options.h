#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/ir/algebra.h"

namespace rt::converter {

/// What the user says about a model's inputs.
struct InputOptions {
  /// --dim, by a dimension's name or by "INPUT:AXIS".
  std::map<std::string, Range> dimensions;
  /// --shape
  std::map<std::string, std::vector<int64_t>> shapes;
  /// --fix: a number, numbers separated by commas, or the path of a .npy file.
  std::map<std::string, std::string> fixed;
  /// --state: the output that each of these inputs is fed from.
  std::map<std::string, std::string> states;
  /// --context: how many tokens the cache of a decoder holds, if the user says so.
  std::optional<int> context;
  /// --max-trips: the bound of a loop that has none of its own.
  int max_trips = 10'000;
  /// --signature, or empty for the default one.
  std::string signature;
};

enum class QuantizeMode { Auto, None, Dynamic, Static };

/// How an output is judged. measure/output_error.h defines the figure of each kind.
enum class OutputKind { Scores, Features, Values };

struct QuantizeOptions {
  QuantizeMode mode = QuantizeMode::Auto;
  /// Empty without data.
  std::filesystem::path calibration;
  /// Globs over the source model's node names.
  std::vector<std::string> keep_float;
  /// The magnitude that an infinite mask gets where it must enter a quantized tensor.
  float mask_value = 255;
  /// --weight-bits: 8 or 4.
  int weight_bits = 8;
  /// --target: a name from targets/target.h.
  std::string target = "portable";
  /// --max-error, if the user gave it.
  std::optional<double> max_error;
  /// --output-kind, by the names of outputs.
  std::map<std::string, OutputKind> output_kinds;
  /// Whether to measure the error of each layer too, as --report shows it.
  bool explain = false;
};

/// Is told how many of a long task's steps are done.
using Progress = std::function<void(std::string_view task, size_t done, size_t total)>;

struct Options {
  InputOptions inputs;
  QuantizeOptions quantize;
  std::map<std::string, std::string> metadata;
  Progress progress = [](std::string_view /*task*/, size_t /*done*/, size_t /*total*/) {};
};

}  // namespace rt::converter
