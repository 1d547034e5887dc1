#pragma once

#include <optional>
#include <vector>

#include "converter/measure/judged_outputs.h"
#include "converter/measure/output_error.h"
#include "converter/measure/runner.h"

namespace rt::converter {

/// The default bound on the relative RMS error of values. --max-error changes it, and the bounds of
/// the other kinds with its square.
inline constexpr double kDefaultMaxError = 0.04;

/// The default bound on Difference::error.
double default_bound(OutputKind kind);

/// Each group has its own range of inputs, and is judged by itself. The worst one counts.
using SampleGroups = std::vector<std::vector<Sample>>;

/// An output of a quantized graph beside the source model's, as the mean over the samples.
struct OutputOutcome : Difference {
  std::string name;
  OutputKind kind = OutputKind::Values;
  /// By how much the error on new samples may well be greater.
  double uncertainty = 0;
  size_t samples = 0;
  /// Whether scores were judged by their transcripts.
  bool transcripts = false;
};

/// An error of this kind, as a KL divergence, a cosine or a percentage.
std::string figure_of(OutputKind kind, double error);

/// Such as "scores, KL 0.0021 (at most 0.01)", if the bound is that multiple of the default.
std::string describe_error(const OutputOutcome& output, std::optional<double> allowance);

/// Compares graphs with the source model on some samples.
class Judge {
 public:
  /// The runner must hold the float graph. This settles the kinds of `outputs`.
  Judge(Runner& runner, std::vector<JudgedOutput>& outputs, SampleGroups samples);

  /// Fewer than were given, if their outputs would take too much memory.
  const SampleGroups& samples() const { return samples_; }
  /// Of the float graph on the mean sample, as in Runner::work().
  double work() const { return work_; }
  /// The name of an output that is constant or not finite on all the samples.
  std::optional<std::string> blind_output() const;
  /// The name of an output that scores something which too few of the samples show.
  const std::optional<std::string>& idle_detector() const { return idle_detector_; }

  /// Is called before each run.
  using Prepare = std::function<void(size_t group, size_t sample)>;
  /// Of the graph that the runner holds, on at most `count` samples of each group.
  std::vector<OutputOutcome> measure(Runner& runner, size_t count = SIZE_MAX,
                                     const Prepare& prepare = {}) const;

 private:
  std::vector<JudgedOutput> outputs_;
  SampleGroups samples_;
  /// By group, then by output.
  std::vector<std::vector<ExpectedOutput>> expected_;
  double work_ = 0;
  std::optional<std::string> idle_detector_;
};

}  // namespace rt::converter
