#include "converter/quantize/judge.h"

#include "converter/quantize/judged_outputs.h"
#include "converter/quantize/output_error.h"
#include "converter/quantize/runner.h"
#include "converter/writer/states.h"

namespace rt::converter {
namespace {

constexpr size_t kMostOutputBytes = size_t{256} << 20;

std::vector<Constant> outputs_for(Runner& runner, const Sample& sample, size_t count) {
  runner.run(sample);
  std::vector<Constant> outputs;
  outputs.reserve(count);
  for (size_t i = 0; i < count; ++i) outputs.emplace_back(runner.output(i));
  return outputs;
}

}  // namespace

Judge::Judge(Graph& graph, const Ranges& ranges, const MomentsByNode& moments,
             const std::vector<Sample>& samples)
    : graph_(graph),
      ranges_(ranges),
      moments_(moments),
      samples_(samples),
      judged_(judged_outputs(graph)) {
  if (judged_.empty()) return;
  const std::unique_ptr<Graph> floats = build_trial({});
  Runner runner(*floats);
  for (size_t i = 0, bytes = 0; i < samples.size() && bytes < kMostOutputBytes; ++i) {
    expected_.push_back(outputs_for(runner, samples[i], judged_.size()));
    for (const Constant& output : expected_.back()) bytes += output.view().bytes();
  }
  multiply_adds_ = runner.multiply_adds() / expected_.size();
}

std::optional<std::string> Judge::idle_detector() const {
  for (size_t output = 0; output < judged_.size(); ++output) {
    std::vector<OutputPair> pairs(samples());
    for (size_t i = 0; i < samples(); ++i) {
      pairs[i] = {&expected_[i][output], &expected_[i][output]};
    }
    if (finds_too_little(pairs)) return judged_[output].name;
  }
  return std::nullopt;
}

std::vector<OutputOutcome> Judge::measure(const Plan& plan, size_t count) {
  if (judged_.empty()) return {};
  const std::unique_ptr<Graph> trial = build_trial(plan);
  Runner runner(*trial);
  std::vector<std::vector<Constant>> actual;
  actual.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    actual.push_back(outputs_for(runner, samples_[i], judged_.size()));
  }

  std::vector<OutputOutcome> outcomes;
  for (size_t output = 0; output < judged_.size(); ++output) {
    std::vector<OutputPair> pairs(count);
    for (size_t i = 0; i < count; ++i) pairs[i] = {&expected_[i][output], &actual[i][output]};
    OutputOutcome& outcome = outcomes.emplace_back();
    outcome = {.name = judged_[output].name, .error = output_error(pairs)};
    if (has_classes(pairs) || outcome.name.find("logits") != std::string::npos) {
      outcome.agreement = top_agreement(pairs);
    }
  }
  return outcomes;
}

std::unique_ptr<Graph> Judge::build(const Plan& plan) {
  return apply_plan(graph_, plan, ranges_, moments_, &fitted_);
}

std::unique_ptr<Graph> Judge::build_trial(const Plan& plan) {
  // A plan names the nodes of this very graph, so a copy with other outputs would not do.
  std::swap(graph_.outputs, judged_);
  std::unique_ptr<Graph> trial = build(plan);
  std::swap(graph_.outputs, judged_);
  copy_results_of_states(*trial);
  return trial;
}

}  // namespace rt::converter
