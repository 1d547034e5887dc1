#include "converter/quantize/search.h"

#include <algorithm>
#include <cmath>

#include "converter/quantize/cost.h"

namespace rt::converter {
namespace {

/// The work of measuring all parts, in float multiply-adds: about a minute on one core. As much
/// again may go into trying their other rungs.
constexpr double kBudget = 2.5e12;
/// Writing a weight into a trial's file takes as long as this many multiply-adds.
constexpr double kWorkPerWeight = 250;
/// Building a trial takes at least as long as this many for each node, however few its weights.
constexpr double kWorkPerNode = 2e6;
constexpr size_t kFewestParts = 12;
constexpr size_t kMostParts = 256;
/// Added to each measured harm, so that even a part that seemed harmless can be given up.
constexpr double kLeastHarm = 1e-14;
/// A smaller gain, as a share of a part's harm, may well be chance.
constexpr double kLeastGain = 0.2;

/// What a node may be given instead of its first choice. Each list is as long as the others.
std::vector<Choice> finer_choices(const Node& node, Choice first) {
  const bool has_headroom = first.precision != Precision::Blocks && first.headroom > 0;
  std::vector<Choice> choices;
  for (const bool dynamic : {false, true}) {
    for (const int headroom : {16, 8, 4}) {
      Choice& choice = choices.emplace_back(first);
      if (has_headroom) choice.headroom = std::min(headroom, first.headroom);
      if (dynamic && first.precision == Precision::Static && node.op != Op::DepthwiseConv) {
        choice.precision = Precision::Dynamic;
      }
    }
  }
  return choices;
}

double root_of_worst(const std::vector<double>& squares) {
  return std::sqrt(std::ranges::max(squares));
}

}  // namespace

Search::Search(const Graph& graph, Plan plan, Judge& judge, const Progress& progress)
    : graph_(graph),
      plan_(std::move(plan)),
      judge_(judge),
      progress_(progress),
      outputs_(judge.measure(plan_, judge.samples())) {}

double Search::worst_error() const {
  return outputs_.empty() ? 0 : std::ranges::max(outputs_, {}, &OutputOutcome::error).error;
}

void Search::meet(double max_error) {
  while (worst_error() > max_error && !plan_.empty()) {
    measure_harms();
    const auto worst = std::ranges::max_element(outputs_, {}, &OutputOutcome::error);
    // Aiming a little lower saves rounds.
    const double kept = 0.9 * std::pow(max_error / worst->error, 2);
    remove_harm(worst - outputs_.begin(), 1 - kept);
    plan_.clear();
    for (const Part& part : parts_) plan_.merge(Plan(part.rungs[part.current].plan));
    outputs_ = judge_.measure(plan_, judge_.samples());
  }
}

void Search::measure_harms() {
  if (!parts_.empty() || plan_.empty() || outputs_.empty()) return;
  std::vector<const Node*> nodes = graph_.nodes();
  const double building = kWorkPerNode * static_cast<double>(nodes.size());
  std::erase_if(nodes, [&](const Node* node) { return !plan_.contains(node); });
  double writing = 0;
  for (const Node* node : nodes) {
    writing +=
        kWorkPerWeight * static_cast<double>(at_largest(weights_of(*node).shape().elements()));
  }
  writing = std::max(writing, building);
  const double running = static_cast<double>(judge_.multiply_adds()) + 1;
  const auto affordable = static_cast<size_t>(std::min(kBudget / (writing + 2 * running), 1e9));
  const size_t count = std::min(nodes.size(), std::clamp(affordable, kFewestParts, kMostParts));
  const double samples = std::max((kBudget / static_cast<double>(count) - writing) / running, 2.0);
  samples_per_trial_ = std::min(judge_.samples(), static_cast<size_t>(samples));
  const double trial = writing + static_cast<double>(samples_per_trial_) * running;
  trials_left_ = static_cast<size_t>(
      std::clamp(kBudget / trial, static_cast<double>(count), 4.0 * static_cast<double>(count)));
  trials_left_ += count;

  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](size_t part) {
      return nodes.begin() + static_cast<ptrdiff_t>(nodes.size() * part / count);
    };
    add_part({at(i), at(i + 1)});
    measure(parts_.back().rungs.front());
    progress_("Trying each layer alone", i + 1, count);
  }
}

void Search::add_part(const std::vector<const Node*>& nodes) {
  std::vector<Rung> finer;
  Rung floats = {.harm = std::vector<double>(outputs_.size())};
  for (const Node* node : nodes) {
    const std::vector<Choice> choices = finer_choices(*node, plan_.at(node));
    finer.resize(choices.size());
    for (size_t i = 0; i < choices.size(); ++i) {
      finer[i].plan[node] = choices[i];
      finer[i].time += estimated_time(*node, choices[i]);
    }
    floats.time += estimated_time(*node, std::nullopt);
  }
  std::vector<Rung>& rungs = parts_.emplace_back().rungs;
  for (Rung& rung : finer) {
    const bool is_new = std::ranges::find(rungs, rung.plan, &Rung::plan) == rungs.end();
    if (rungs.empty() || (is_new && rung.time < floats.time)) rungs.push_back(std::move(rung));
  }
  rungs.push_back(std::move(floats));
}

void Search::measure(Rung& rung) {
  for (const OutputOutcome& output : judge_.measure(rung.plan, samples_per_trial_)) {
    rung.harm.push_back(output.error * output.error + kLeastHarm);
  }
  --trials_left_;
}

std::optional<Search::Step> Search::best_step(size_t output) {
  std::optional<Step> best;
  double best_worth = 0;
  for (Part& part : parts_) {
    const Rung& now = part.rungs[part.current];
    for (size_t index = 0; index < part.rungs.size(); ++index) {
      const Rung& rung = part.rungs[index];
      if (index <= part.current || (rung.harm.empty() && trials_left_ == 0)) continue;
      // A rung is taken to do well until it has been tried, so only those that might win are.
      const double gain =
          rung.harm.empty() ? 0.6 * now.harm[output] : now.harm[output] - rung.harm[output];
      const double worth = gain / std::max(rung.time - now.time, 0.02 * now.time + 1);
      if (gain >= kLeastGain * now.harm[output] && worth > best_worth) {
        best = {&part, index};
        best_worth = worth;
      }
    }
  }
  return best;
}

void Search::remove_harm(size_t output, double share) {
  const auto total = [&] {
    double sum = 0;
    for (const Part& part : parts_) sum += part.rungs[part.current].harm[output];
    return sum;
  };
  for (const double goal = (1 - share) * total(); total() > goal;) {
    const std::optional<Step> step = best_step(output);
    if (!step) return;
    if (Rung& rung = step->part->rungs[step->rung]; rung.harm.empty()) {
      measure(rung);
    } else {
      step->part->current = step->rung;
    }
  }
}

std::map<const Node*, Harm> Search::harms() const {
  std::map<const Node*, Harm> harms;
  for (const Part& part : parts_) {
    const Rung& first = part.rungs.front();
    // Nodes that were tried together are given equal shares.
    const double share = 1 / std::sqrt(static_cast<double>(first.plan.size()));
    for (const auto& [node, choice] : first.plan) {
      harms[node] = {share * root_of_worst(first.harm),
                     share * root_of_worst(part.rungs[part.current].harm)};
    }
  }
  return harms;
}

}  // namespace rt::converter
