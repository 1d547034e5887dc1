#include "converter/measure/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rt::converter {
namespace {

constexpr size_t kMostOutputBytes = size_t{256} << 20;

OutputOutcome mean_of(const std::vector<Difference>& differences, const JudgedOutput& output,
                      double elements) {
  const auto count = static_cast<double>(differences.size());
  OutputOutcome mean = {{0, 0, 0, 0}, output.name, output.kind.value_or(OutputKind::Values)};
  double squares = 0;
  for (const Difference& difference : differences) {
    mean.error += difference.error / count;
    mean.squared += difference.squared / count;
    mean.agreement += difference.agreement;
    mean.rows += difference.rows;
    squares += difference.error * difference.error / count;
  }
  mean.agreement /= count;
  mean.samples = differences.size();
  mean.uncertainty =
      std::sqrt(std::max(squares - mean.error * mean.error, 0.0) / std::max(count - 1, 1.0));
  // That is the standard error, which a few values understate just when their mean is too low. The
  // logarithm of a ratio of two variances has a deviation of 2 / √n.
  if (mean.kind == OutputKind::Values) {
    constexpr double kDeviations = 1.5;
    const double growth = std::expm1(kDeviations * 2 / std::sqrt(std::max(elements, 1.0)));
    mean.uncertainty = std::max(mean.uncertainty, growth * mean.error);
  }
  return mean;
}

}  // namespace

double default_bound(OutputKind kind) {
  if (kind == OutputKind::Values) return kDefaultMaxError * kDefaultMaxError;
  return kind == OutputKind::Scores ? 0.015 : 1 - 0.995;
}

std::string figure_of(OutputKind kind, double error) {
  if (kind == OutputKind::Scores) return fmt::format("{:.2g}", error);
  if (kind == OutputKind::Features) return fmt::format("{:.4f}", 1 - error);
  return fmt::format("{:.3g}%", std::round(1e5 * std::sqrt(error)) / 1e3);
}

std::string describe_error(const OutputOutcome& output, std::optional<double> allowance) {
  const auto figure = [&](double error) { return figure_of(output.kind, error); };
  constexpr std::array kNames = {"scores, KL", "features, cosine", "values, relative RMS"};
  const char* name =
      output.transcripts ? "CTC transcripts, KL" : kNames.at(static_cast<size_t>(output.kind));
  std::string text = fmt::format("{} {}", name, figure(output.error));
  if (!allowance) return text;
  return fmt::format("{} (at {} {})", text, output.kind == OutputKind::Features ? "least" : "most",
                     figure(*allowance * default_bound(output.kind)));
}

Judge::Judge(Runner& runner, std::vector<JudgedOutput>& outputs, SampleGroups samples)
    : samples_(std::move(samples)) {
  for (std::vector<Sample>& group : samples_) {
    runner.reset_state();
    std::vector<std::vector<Constant>> tensors(outputs.size());
    size_t count = 0;
    double work = 0;
    for (size_t bytes = 0; count < group.size() && bytes < kMostOutputBytes; ++count) {
      runner.run(group[count]);
      work += runner.work();
      for (size_t i = 0; i < outputs.size(); ++i) {
        tensors[i].emplace_back(runner.output(outputs[i].port));
        bytes += samples_.size() * tensors[i].back().view().bytes();
      }
    }
    group.resize(count);
    work_ = work / static_cast<double>(count);

    std::vector<ExpectedOutput>& expected = expected_.emplace_back();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const OutputKind kind = kind_of(outputs[i], tensors[i]);
      outputs[i].kind = kind;
      if (kind == OutputKind::Values && finds_too_little(tensors[i])) {
        idle_detector_ = outputs[i].name;
      }
      expected.emplace_back(std::move(tensors[i]), kind);
    }
    for (ExpectedOutput& boxes : expected) {
      for (ExpectedOutput& scores : expected) boxes.pair_with_scores(scores);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].may_be_ctc) expected[i].try_as_transcripts();
    }
  }
  outputs_ = outputs;
}

std::optional<std::string> Judge::blind_output() const {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto varies = [&](const std::vector<ExpectedOutput>& group) { return group[i].varies(); };
    if (std::ranges::none_of(expected_, varies)) return outputs_[i].name;
  }
  return std::nullopt;
}

std::vector<OutputOutcome> Judge::measure(Runner& runner, size_t count,
                                          const Prepare& prepare) const {
  std::vector<OutputOutcome> worst;
  for (size_t group = 0; group < samples_.size(); ++group) {
    runner.reset_state();
    std::vector<std::vector<Difference>> differences(outputs_.size());
    for (size_t sample = 0; sample < std::min(count, samples_[group].size()); ++sample) {
      if (prepare) prepare(group, sample);
      const bool ran = runner.try_run(samples_[group][sample]).ok();
      for (size_t i = 0; i < outputs_.size(); ++i) {
        differences[i].push_back(
            ran ? expected_[group][i].compare(sample, runner.output(outputs_[i].port))
                : Difference());
      }
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      OutputOutcome mean = mean_of(differences[i], outputs_[i], expected_[group][i].count());
      mean.transcripts = expected_[group][i].has_transcripts();
      if (group == 0) {
        worst.push_back(std::move(mean));
      } else if (mean.error > worst[i].error) {
        worst[i] = std::move(mean);
      }
    }
  }
  return worst;
}

}  // namespace rt::converter
