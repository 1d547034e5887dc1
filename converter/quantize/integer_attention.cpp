#include "converter/quantize/integer_attention.h"

#include <algorithm>
#include <span>

#include "converter/ir/layers.h"
#include "converter/lower/cache.h"
#include "converter/quantize/cost.h"
#include "converter/writer/states.h"
#include "kernels/drivers/attention.h"
#include "runtime/core/ops/attention.h"

namespace rt::converter {
namespace {

using Input = ops::AttentionInput;
using Nodes = std::vector<const Node*>;

/// Smaller heads would be mostly padding. With fewer queries or keys, quantizing takes longer than
/// the products save.
constexpr int64_t kLeastHeadSize = 16;
constexpr int64_t kLeastTokens = 96;
/// Of the allowed error.
constexpr double kLeastShare = 0.1, kMostShare = 0.4;
/// A trial takes as many samples as this much work allows, as in Runner::work().
constexpr double kTrialWork = 1e11;
constexpr double kFewestSamples = 2;
/// Enough to single out two of 32 layers.
constexpr int kMostSplits = 10;

Rule in_integers(const AttentionPlan& plan) {
  return [&plan](const Node& node, const Sweep& sweep) {
    return plan.contains(&sweep.original()) ? lower::attend_in_integers(node) : node.outputs[0];
  };
}

/// In float, with a cache half full.
double attention_time(const Target& target, const Node& node) {
  const auto number = [](Size size) { return static_cast<double>(at_largest(size)); };
  const Value cache = node.input(Input::ValueCache);
  const double keys = cache ? number(cache.size(3)) / 2 : number(node.inputs[Input::Key].size(1));
  const double per_key = number(node.inputs[Input::Query].shape().elements()) +
                         number(node.outputs[0].shape().elements());
  return keys * per_key * target.costs.float_gemm;
}

/// Only the outputs that come from a layer are judged, so other attention could not be measured.
Nodes find_candidates(const Graph& graph, const std::vector<std::string>& keep_float) {
  std::vector<bool> after_layer(graph.value_count());
  Nodes candidates;
  for (const Node* node : graph.nodes()) {
    const bool follows =
        std::ranges::any_of(node->inputs, [&](Value x) { return x && after_layer[x.id()]; });
    for (const Value y : node->outputs) after_layer[y.id()] = follows || is_layer(*node);
    if (follows && gains_from_integers(*node) && std::ranges::count(keep_float, node->name) == 0) {
      candidates.push_back(node);
    }
  }
  return candidates;
}

/// Neighbouring attention, and the error of the worst output with just that in int8.
struct Group {
  std::span<const Node* const> nodes;
  double error = 0;
};

class AttentionTrials {
 public:
  AttentionTrials(const Graph& graph, Runner& runner, const Judge& judge)
      : graph_(graph), runner_(runner), judge_(judge) {
    const double round = judge.work() * static_cast<double>(judge.samples().size()) + 1;
    samples_ = static_cast<size_t>(std::clamp(kTrialWork / round, kFewestSamples, 1e6));
  }

  /// Attention in a branch that no sample takes has an error that nobody has seen.
  void drop_unreached(Nodes& candidates) {
    const Nodes nodes = graph_.nodes();
    if (std::ranges::find(nodes, Op::Loop, &Node::op) == nodes.end()) return;
    std::set<const Node*> reached;
    runner_.load(graph_);
    for (const std::vector<Sample>& group : judge_.samples()) {
      runner_.reset_state();
      for (const Sample& sample : std::span(group).first(std::min(samples_, group.size()))) {
        runner_.run(sample, [&](Value y, const TensorView&) { reached.insert(y.producer()); });
      }
    }
    std::erase_if(candidates, [&](const Node* node) { return !reached.contains(node); });
  }

  Group measure(std::span<const Node* const> nodes) {
    const AttentionPlan plan(nodes.begin(), nodes.end());
    const std::unique_ptr<Graph> trial = rewritten(graph_, in_integers(plan));
    lower::drop_unused_caches(*trial);
    copy_results_of_states(*trial);
    runner_.load(*trial);
    Group group = {nodes};
    for (const OutputOutcome& output : judge_.measure(runner_, samples_)) {
      group.error = std::max(group.error, output.error / default_bound(output.kind));
    }
    return group;
  }

 private:
  const Graph& graph_;
  Runner& runner_;
  const Judge& judge_;
  size_t samples_;
};

/// The errors of groups add up. While they are too much, the group with the most for its size is
/// halved, or given up once that is not possible.
AttentionPlan fit_into(double budget, const Nodes& candidates, AttentionTrials& trials) {
  std::vector<Group> groups = {trials.measure(candidates)};
  const auto total = [&] {
    double sum = 0;
    for (const Group& group : groups) sum += group.error;
    return sum;
  };
  for (int splits = 0; total() > budget;) {
    const auto worst = std::ranges::max_element(groups, {}, [](const Group& group) {
      return group.error / static_cast<double>(group.nodes.size());
    });
    const std::span<const Node* const> nodes = worst->nodes;
    groups.erase(worst);
    if (nodes.size() == 1 || splits == kMostSplits) continue;
    ++splits;
    groups.push_back(trials.measure(nodes.first(nodes.size() / 2)));
    groups.push_back(trials.measure(nodes.subspan(nodes.size() / 2)));
  }
  AttentionPlan plan;
  for (const Group& group : groups) plan.insert(group.nodes.begin(), group.nodes.end());
  return plan;
}

}  // namespace

bool gains_from_integers(const Node& node) {
  if (node.op != Op::Attention) return false;
  const Value query = node.inputs[Input::Query];
  const Value value = node.inputs[Input::Value];
  for (const Size size : {query.size(3), value.size(3)}) {
    if (!size.known() || size.value() < kLeastHeadSize ||
        size.value() > int64_t{kernels::kMaxIntegerKeySize}) {
      return false;
    }
  }
  if (node.input(Input::Count)) return true;
  // A decoder that is given its past would quantize all of that anew for each token.
  const int64_t queries =
      query.size(1) == value.size(1) ? at_largest(query.size(1)) : range_of(query.size(1)).min;
  return std::min(queries, at_largest(value.size(1))) >= kLeastTokens;
}

AttentionPlan choose_integer_attention(const Graph& graph, const Plan& layers,
                                       const QuantizeOptions& options, double allowed,
                                       Runner& runner, const Judge& judge) {
  Nodes candidates = find_candidates(graph, options.keep_float);
  if (candidates.empty() || allowed == 0) return {};
  AttentionTrials trials(graph, runner, judge);
  trials.drop_unreached(candidates);
  if (candidates.empty()) return {};

  const Target& target = find_target(options.target);
  double time = 0;
  for (const Node* node : candidates) time += attention_time(target, *node);
  const double share = time / (time + estimated_time(target, graph, layers) + 1);
  const double budget = allowed * std::clamp(share, kLeastShare, kMostShare);
  AttentionPlan plan = fit_into(budget, candidates, trials);
  runner.load(graph);
  return plan;
}

std::unique_ptr<Graph> apply_with_attention(Quantizer& quantizer, const Plan& layers,
                                            const AttentionPlan& attention) {
  std::unique_ptr<Graph> result =
      quantizer.apply(layers, quantizer.byte_tensors(layers), in_integers(attention));
  lower::drop_unused_caches(*result);
  return result;
}

}  // namespace rt::converter
