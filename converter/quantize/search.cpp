#include "converter/quantize/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "converter/quantize/cost.h"

namespace rt::converter {
namespace {

/// For measuring all parts, as in Runner::work(): about 20 s on one core. As much again may go into
/// trying their other rungs.
constexpr double kBudget = 1e12;
/// Building a trial takes as long as this much work for each node.
constexpr double kWorkPerNode = 2e6;
constexpr size_t kFewestParts = 12;
/// A trial takes this many samples of each group if half the budget allows it, or more while its
/// work stays brief.
constexpr double kEnoughSamples = 8;
constexpr double kBriefTrial = 2e9;
/// Added to each measured error, so that even a part that seemed harmless can be given up.
constexpr double kLeastError = 1e-11;
/// A smaller gain, as a share of a part's error, may well be chance.
constexpr double kLeastGain = 0.2;
/// What a rung is taken to leave of the error until it has been tried.
constexpr double kHopedShare = 0.3;

}  // namespace

Search::Search(const Target& target, const Graph& graph, const Plan& plan, Quantizer& quantizer,
               Runner& runner, const Judge& judge, const Progress& progress)
    : quantizer_(quantizer), runner_(runner), judge_(judge) {
  quantizer.keep_weights();
  std::vector<const Node*> layers = graph.nodes();
  const double building = kWorkPerNode * static_cast<double>(layers.size());
  std::erase_if(layers, [&](const Node* node) { return !plan.contains(node); });
  const double running = judge.work() * static_cast<double>(judge.samples().size()) + 1;
  const auto affordable = static_cast<size_t>(kBudget / (building + running));
  const size_t count = std::min(layers.size(), std::max(affordable, kFewestParts));
  const auto parts = static_cast<double>(count);
  const double enough = std::max(
      std::min(kEnoughSamples, (kBudget / 2 / parts - building) / running), kBriefTrial / running);
  const double samples =
      std::clamp(std::floor(enough), 1.0, static_cast<double>(judge.samples()[0].size()));
  samples_per_trial_ = static_cast<size_t>(samples);
  trials_left_ = count + static_cast<size_t>(kBudget / (building + samples * running));

  for (size_t i = 0; i < count; ++i) {
    const size_t first = layers.size() * i / count;
    add_part(target, std::span(layers).subspan(first, layers.size() * (i + 1) / count - first),
             plan);
    measure(parts_.back(), 0);
    progress("Trying each layer alone", i + 1, count);
  }
}

void Search::add_part(const Target& target, std::span<const Node* const> layers, const Plan& plan) {
  std::vector<Rung>& rungs = parts_.emplace_back().rungs;
  for (const Node* layer : layers) {
    const std::vector<Choice> choices = ladder(target, *layer, plan.at(layer));
    rungs.resize(choices.size() + 1);
    for (size_t i = 0; i < choices.size(); ++i) {
      rungs[i].plan[layer] = choices[i];
      rungs[i].time += estimated_time(target, *layer, choices[i]);
    }
    rungs.back().time += estimated_time(target, *layer, std::nullopt);
  }
  left_.resize(rungs.size(), {kHopedShare, kHopedShare});
}

void Search::measure(Part& part, size_t rung) {
  const std::unique_ptr<Graph> trial = quantizer_.apply(part.rungs[rung].plan);
  runner_.load(*trial);
  std::vector<double>& errors = part.rungs[rung].errors;
  for (const OutputOutcome& output : judge_.measure(runner_, samples_per_trial_)) {
    errors.push_back(output.error / default_bound(output.kind) + kLeastError);
  }
  const double share = std::ranges::max(errors) / std::ranges::max(part.rungs[0].errors);
  left_[rung].push_back(std::min(share, 1.0));
  --trials_left_;
}

/// A rung that has not been tried is taken to do as well as it did for other parts.
double Search::error(const Part& part, size_t rung, size_t output) const {
  if (part.rungs[rung].plan.empty()) return 0;
  if (!part.rungs[rung].errors.empty()) return part.rungs[rung].errors[output];
  const std::vector<double>& shares = left_[rung];
  return part.rungs[0].errors[output] * std::reduce(shares.begin(), shares.end()) /
         static_cast<double>(shares.size());
}

double Search::total(size_t output) const {
  double sum = 0;
  for (const Part& part : parts_) sum += error(part, part.current, output);
  return sum;
}

/// Takes or tries the best step, unless all goals are met.
bool Search::step(const std::vector<double>& goals) {
  std::map<size_t, double> missed;
  for (size_t output = 0; output < goals.size(); ++output) {
    if (const double sum = total(output); sum > goals[output]) missed[output] = sum;
  }
  const auto share = [&](const Part& part, size_t rung) {
    double sum = 0;
    for (const auto& [output, all] : missed) sum += error(part, rung, output) / all;
    return sum;
  };
  std::pair<Part*, size_t> best;
  double best_worth = 0;
  for (Part& part : parts_) {
    const std::vector<Rung>& rungs = part.rungs;
    const double now = share(part, part.current);
    for (size_t index = part.current + 1; index < rungs.size(); ++index) {
      const Rung& rung = rungs[index];
      const bool repeats = &*std::ranges::find(rungs, rung.plan, &Rung::plan) != &rung;
      if (repeats || rung.time > rungs.back().time) continue;
      const double gain = now - share(part, index);
      const double time = rungs[part.current].time;
      const double worth = gain / std::max(rung.time - time, 0.02 * time + 1);
      if (gain >= kLeastGain * now && worth > best_worth) {
        best = {&part, index};
        best_worth = worth;
      }
    }
  }
  const auto [part, index] = best;
  if (part == nullptr) return false;
  const Rung& rung = part->rungs[index];
  if (rung.errors.empty() && !rung.plan.empty() && trials_left_ > 0) {
    measure(*part, index);
  } else {
    part->current = index;
  }
  return true;
}

void Search::reduce(const std::vector<double>& errors, double allowed) {
  aim_ *= 0.9;
  std::vector<double> goals;
  for (size_t output = 0; output < errors.size(); ++output) {
    const double sum = total(output);
    // Where the sum explains little of the error, halving it is as good a guess as any.
    const double least = std::min(allowed, sum / 2);
    goals.push_back(errors[output] <= allowed
                        ? INFINITY
                        : aim_ * std::max(sum * allowed / errors[output], least));
  }
  for (bool more = true; more;) more = step(goals);
}

Plan Search::plan() const {
  Plan plan;
  for (const Part& part : parts_) plan.merge(Plan(part.rungs[part.current].plan));
  return plan;
}

std::map<const Node*, Sensitivity> Search::sensitivities() const {
  std::map<const Node*, Sensitivity> all;
  for (const Part& part : parts_) {
    const Rung& first = part.rungs.front();
    // Layers that were tried together are given equal shares.
    const auto layers = static_cast<double>(first.plan.size());
    Sensitivity each = {std::ranges::max(first.errors) / layers};
    for (size_t output = 0; output < first.errors.size(); ++output) {
      each.now = std::max(each.now, error(part, part.current, output) / layers);
    }
    for (const auto& [layer, choice] : first.plan) all[layer] = each;
  }
  return all;
}

}  // namespace rt::converter
