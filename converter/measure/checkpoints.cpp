#include "converter/measure/checkpoints.h"

#include <algorithm>
#include <set>

namespace rt::converter {
namespace {

constexpr double kMostBytes = 384e6;
/// Places that lie closer together than this share of the work would save too little.
constexpr double kLeastSpacing = 0.01;

}  // namespace

Checkpoints::Checkpoints(const Graph& graph, Runner& runner, const Judge& judge)
    : graph_(graph),
      runner_(runner),
      judge_(judge),
      nodes_(graph.nodes()),
      work_before_(nodes_.size() + 1),
      last_use_(graph.value_count()),
      bytes_(graph.value_count()) {
  for (size_t i = 0; i < nodes_.size(); ++i) {
    for (const Value input : nodes_[i]->inputs) {
      if (input) last_use_[input.id()] = i;
    }
  }
  for (const Value result : graph.results()) last_use_[result.id()] = nodes_.size();
  if (!graph.states.empty()) return;
  while (end_ < nodes_.size() && nodes_[end_]->op != Op::Loop && nodes_[end_]->op != Op::Trim) {
    ++end_;
  }

  std::map<const Node*, double> work_after;
  runner.load(graph);
  runner.run(judge.samples()[0][0], [&](Value value, const TensorView& tensor) {
    bytes_[value.id()] = static_cast<double>(tensor.bytes());
    work_after[value.producer()] = runner.work();
  });
  // Samples may differ in size.
  const double growth = judge.work() / std::max(runner.work(), 1.0);
  for (double& bytes : bytes_) bytes *= growth;
  for (size_t i = 0; i < end_; ++i) {
    work_before_[i + 1] = std::max(work_before_[i], growth * work_after[nodes_[i]]);
  }
}

double Checkpoints::work_from(size_t position) const {
  return judge_.work() - work_before_[std::min(position, end_)];
}

/// A trial computes any others again. The result of a Dequantize is left out because a layer takes
/// its input's quantization from that node.
std::vector<size_t> Checkpoints::live_at(size_t position) const {
  std::vector<size_t> ids;
  for (const Node* node : std::span(nodes_).first(position)) {
    const Value y = node->outputs[0];
    if (last_use_[y.id()] >= position && y.dtype() == DType::Float32 && !y.contents() &&
        node->outputs.size() == 1 && node->op != Op::Dequantize) {
      ids.push_back(y.id());
    }
  }
  return ids;
}

/// Takes each place that saves enough work for its size, and gives their bytes for one sample.
double Checkpoints::choose(const std::vector<size_t>& positions, double work_per_byte) {
  places_.clear();
  std::set<size_t> kept;
  double total = 0;
  size_t last = 0;
  for (const size_t position : positions) {
    if (position > end_) break;
    const double saved = work_before_[position] - work_before_[last];
    if (saved <= kLeastSpacing * judge_.work()) continue;
    std::vector<size_t> ids = live_at(position);
    double bytes = 0;
    for (const size_t id : ids) bytes += kept.contains(id) ? 0 : bytes_[id];
    if (saved < work_per_byte * bytes) continue;
    kept.insert(ids.begin(), ids.end());
    places_[position] = std::move(ids);
    total += bytes;
    last = position;
  }
  return total;
}

void Checkpoints::keep(const std::vector<size_t>& positions, size_t count) {
  const auto samples = static_cast<double>(count * judge_.samples().size());
  for (double price = 1; samples * choose(positions, price) > kMostBytes;) price *= 1.5;
  std::set<size_t> ids;
  for (const auto& [position, live] : places_) ids.insert(live.begin(), live.end());
  if (ids.empty()) return;

  runner_.load(graph_);
  for (const std::vector<Sample>& group : judge_.samples()) {
    auto& of_group = tensors_.emplace_back(std::min(count, group.size()));
    for (size_t i = 0; i < of_group.size(); ++i) {
      runner_.run(group[i], [&](Value value, const TensorView& tensor) {
        if (ids.contains(value.id())) of_group[i].try_emplace(value.id(), tensor);
      });
    }
  }
}

std::vector<size_t> Checkpoints::values_before(size_t position) const {
  const auto after = places_.upper_bound(position);
  return after == places_.begin() ? std::vector<size_t>() : std::prev(after)->second;
}

}  // namespace rt::converter
