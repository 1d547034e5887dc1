#include "converter/quantize/trials.h"

#include <algorithm>
#include <cmath>

#include "converter/writer/states.h"

namespace rt::converter {
namespace {

/// Building a trial takes as long as this much work for each node.
constexpr double kWorkPerNode = 2e6;
/// A trial takes this many samples of each group if the budget allows it, or more while its work
/// stays brief.
constexpr double kEnoughSamples = 8;
constexpr double kBriefTrial = 2e9;
/// One sample says so little that a second is worth more than trying layers one by one, as long as
/// the budget is enough for this many whole runs.
constexpr double kRunsForTwoSamples = 24;

}  // namespace

Trials::Trials(const Graph& graph, const Plan& first, Quantizer& quantizer, Runner& runner,
               const Judge& judge, double budget)
    : graph_(graph),
      quantizer_(quantizer),
      runner_(runner),
      judge_(judge),
      checkpoints_(graph, runner, judge) {
  quantizer.keep_weights();
  const std::vector<const Node*> nodes = graph.nodes();
  building_ = kWorkPerNode * static_cast<double>(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (first.contains(nodes[i])) layers_[nodes[i]].start = i;
  }
  share_out_byte_tensors(first);

  std::vector<size_t> starts;
  starts.reserve(layers_.size());
  for (const auto& [node, layer] : layers_) starts.push_back(layer.start);
  std::ranges::sort(starts);
  const auto groups = static_cast<double>(judge.samples().size());
  double each_sample = 1;
  for (const size_t start : starts) each_sample += groups * checkpoints_.work_from(start);
  const double whole = groups * judge.work() + 1;
  const double affordable = (budget - building_ * static_cast<double>(starts.size())) / each_sample;
  const double samples = std::max({std::min(affordable, kEnoughSamples), kBriefTrial / whole,
                                   budget >= kRunsForTwoSamples * whole ? 2.0 : 1.0});
  samples_ = static_cast<size_t>(std::min(samples, static_cast<double>(judge.samples()[0].size())));
  checkpoints_.keep(starts, samples_);
}

/// A layer alone would round only its own copy of its input, whereas the whole model also rounds
/// residual connections and the inputs of activation functions. Each such tensor is charged to the
/// first Static layer that reads it, or else to the last one that it comes from.
void Trials::share_out_byte_tensors(const Plan& first) {
  const std::vector<const Node*> nodes = graph_.nodes();
  std::vector<const Node*> readers(graph_.value_count());
  std::vector<const Node*> sources(graph_.value_count());
  for (const Node* node : nodes) {
    const Node*& source = sources[node->outputs[0].id()];
    if (first.contains(node) && first.at(node).precision == Precision::Static) {
      source = node;
      const Node*& reader = readers[node->inputs[0].id()];
      if (reader == nullptr) reader = node;
      continue;
    }
    for (const Value input : node->inputs) {
      const Node* other = input ? sources[input.id()] : nullptr;
      if (other == nullptr) continue;
      if (source == nullptr || layers_.at(other).start > layers_.at(source).start) source = other;
    }
  }
  const std::vector<bool> in_bytes = quantizer_.byte_tensors(first);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const size_t id = nodes[i]->outputs[0].id();
    const Node* owner = readers[id] != nullptr ? readers[id] : sources[id];
    if (!in_bytes[id] || owner == nullptr) continue;
    Layer& layer = layers_.at(owner);
    layer.byte_tensors.push_back(id);
    layer.start = std::min(layer.start, i + 1);
  }
}

double Trials::work(const Node* layer) const {
  const auto runs = static_cast<double>(samples_ * judge_.samples().size());
  return building_ + runs * checkpoints_.work_from(layers_.at(layer).start);
}

std::vector<double> Trials::measure(const Plan& plan) {
  size_t start = SIZE_MAX;
  std::vector<bool> in_bytes(graph_.value_count());
  for (const auto& [node, choice] : plan) {
    const Layer& layer = layers_.at(node);
    start = std::min(start, layer.start);
    for (const size_t id : layer.byte_tensors) in_bytes[id] = choice.precision == Precision::Static;
  }

  const std::vector<size_t> kept = checkpoints_.values_before(start);
  std::vector<size_t> given;
  const std::unique_ptr<Graph> trial =
      quantizer_.apply(plan, in_bytes, [&](const Node& node, const Sweep& sweep) {
        const size_t id = sweep.original().outputs[0].id();
        if (std::ranges::count(kept, id) == 0) return node.outputs[0];
        given.push_back(id);
        return node.outputs[0].graph().add_input(node.name, node.outputs[0].type());
      });
  copy_results_of_states(*trial);
  runner_.load(*trial);

  const auto give = [&](size_t group, size_t sample) {
    for (size_t i = 0; i < given.size(); ++i) {
      runner_.set_input(graph_.inputs.size() + i, checkpoints_.tensor(given[i], group, sample));
    }
  };
  std::vector<double> errors;
  for (const OutputOutcome& output : judge_.measure(runner_, samples_, give)) {
    errors.push_back(output.error / default_bound(output.kind));
  }
  spent_ += building_ + static_cast<double>(samples_ * judge_.samples().size()) * runner_.work();
  return errors;
}

}  // namespace rt::converter
