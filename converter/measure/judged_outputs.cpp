#include "converter/measure/judged_outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "converter/error.h"
#include "converter/ir/build.h"
#include "converter/ir/layers.h"
#include "converter/passes/match.h"
#include "runtime/core/ops/product.h"

namespace rt::converter {
namespace {

/// The cosine of a shorter row says too little about its elements.
constexpr int64_t kFewestFeatures = 32;
/// Fewer columns cannot show by their values alone that they are classes.
constexpr int64_t kFewestClasses = 100;

bool picks_by_rank(const Node& node) {
  const Reduction reduction = node.attributes.reduction;
  return node.op == Op::TopK || node.op == Op::NonMaxSuppression || node.op == Op::NonZero ||
         (node.op == Op::Reduce &&
          (reduction == Reduction::ArgMax || reduction == Reduction::ArgMin));
}

int64_t columns_of(Value x) { return x.rank() == 0 ? 1 : at_largest(x.size(-1)); }

/// A detector has far more rows than classes, and is judged by its probabilities, since nearly all
/// of its rows are a sure background.
bool is_classifier(const Node* softmax) {
  if (softmax == nullptr) return false;
  const Value y = softmax->outputs[0];
  return columns_of(y) >= 2 && at_largest(y.shape().elements()) / columns_of(y) <= columns_of(y);
}

struct Facts {
  /// Quantization can change it.
  bool affected = false;
  /// Since the last layer, it has come to depend on a choice by rank.
  bool picked = false;
  /// A classifier's softmax reads it.
  bool logits = false;
};

std::vector<Facts> find_facts(const Graph& graph) {
  std::vector<Facts> facts(graph.value_count());
  for (const State& state : graph.states) facts[state.current.id()].affected = true;
  for (const Node* node : graph.nodes()) {
    Facts result;
    for (const Value x : node->inputs) {
      if (!x || !facts[x.id()].affected) continue;
      result = {true, result.picked || facts[x.id()].picked || picks_by_rank(*node)};
    }
    if (is_layer(*node)) result = {.affected = true};
    // What a loop computes can be seen only in its results.
    if (node->op == Op::Assign) result.picked = false;
    for (const Value y : node->outputs) facts[y.id()] = result;
    if (is_classifier(node->outputs[0].from(Op::Softmax))) {
      facts[node->inputs[0].id()].logits = true;
    }
  }
  return facts;
}

/// The node that computed the rows of x, which were only picked or averaged since.
const Node* maker_of_rows(Value x) {
  const Node* node = x.producer();
  while (node != nullptr && (moves_data(node->op) || takes_mean(*node)) && node->op != Op::Concat &&
         node->inputs[0].rank() > 0 && x.rank() > 0 && node->inputs[0].size(-1) == x.size(-1)) {
    node = node->inputs[0].producer();
  }
  return node;
}

/// The rows of the largest table of embeddings, or 0.
int64_t vocabulary_of(const Graph& graph) {
  int64_t rows = 0;
  for (const Node* node : graph.nodes()) {
    if (node->op == Op::Embedding) rows = std::max(rows, node->inputs[1].size(0).value());
    if (node->op == Op::Gather && is_layer(*node)) {
      rows = std::max(rows, node->inputs[0].size(0).value());
    }
  }
  return rows;
}

std::optional<OutputKind> kind_in_graph(const Port& port) {
  const Value x = port.value;
  if (x.rank() > 3) return OutputKind::Values;
  if (is_named(port, "logit") && columns_of(x) >= 2) return OutputKind::Scores;
  const Node* maker = maker_of_rows(x);
  const bool named = std::ranges::any_of(std::array{"embed", "hidden", "feature", "pooler"},
                                         [&](const char* word) { return is_named(port, word); });
  const bool normalized = maker != nullptr && maker->op == Op::LayerNorm;
  if ((named || normalized) && columns_of(x) >= kFewestFeatures) return OutputKind::Features;
  return std::nullopt;
}

bool is_linear(const Node* node) {
  return node != nullptr && is_layer(*node) && !clamps(node->attributes) &&
         node->attributes.unary == UnaryFunction::Identity && !node->input(ops::product::kResidual);
}

void check_names(const Graph& graph, const std::map<std::string, OutputKind>& kinds) {
  for (const auto& [name, kind] : kinds) {
    const auto port = std::ranges::find(graph.outputs, name, &Port::name);
    if (port == graph.outputs.end()) {
      fail("--output-kind: the model has no output '{}'; name one of {}", name,
           fmt::join(graph.outputs | std::views::transform(&Port::name), ", "));
    }
    if (kind != OutputKind::Values && columns_of(port->value) < 2) {
      fail("--output-kind: output '{}' has no rows along its last axis; judge it as values", name);
    }
  }
}

}  // namespace

std::vector<JudgedOutput> add_judged_outputs(Graph& graph,
                                             const std::map<std::string, OutputKind>& kinds) {
  check_names(graph, kinds);
  const std::vector<Facts> facts = find_facts(graph);
  const int64_t vocabulary = vocabulary_of(graph);
  const std::vector<Port> ports = graph.outputs;
  std::vector<JudgedOutput> judged;
  std::vector<bool> seen(graph.value_count());
  for (const Port& port : ports) seen[port.value.id()] = true;
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    seen[port.value.id()] = false;
    const auto given = kinds.find(port.name);
    const bool as_it_is = given != kinds.end() && given->second != OutputKind::Scores;
    for (std::vector<Value> waiting = {port.value}; !waiting.empty();) {
      const Value x = waiting.back();
      waiting.pop_back();
      if (!x || !facts[x.id()].affected || seen[x.id()] || x.producer() == nullptr) continue;
      seen[x.id()] = true;
      const Node* softmax = unreshaped(x).from(Op::Softmax);
      if (x.from(Op::Copy) != nullptr && x.dtype() != DType::Float32) {
        judged.push_back({port.name, graph.outputs.size(), OutputKind::Values});
        graph.outputs.push_back({port.name, cast(x, DType::Float32)});
        continue;
      }
      if (x.dtype() != DType::Float32 || facts[x.id()].picked ||
          (softmax != nullptr && !as_it_is && (is_classifier(softmax) || given != kinds.end()))) {
        waiting.insert(waiting.end(), x.producer()->inputs.rbegin(), x.producer()->inputs.rend());
        continue;
      }
      JudgedOutput output = {port.name,
                             index,
                             kind_in_graph({port.name, x}),
                             is_linear(maker_of_rows(x)),
                             columns_of(x) == vocabulary && vocabulary >= kFewestFeatures,
                             vocabulary == 0 && given == kinds.end()};
      if (facts[x.id()].logits) output.kind = OutputKind::Scores;
      if (given != kinds.end() && columns_of(x) >= 2) output.kind = given->second;
      if (facts[port.value.id()].picked) output.name += fmt::format(" (as {})", x.producer()->name);
      if (x != port.value) {
        output.port = graph.outputs.size();
        graph.outputs.push_back({output.name, x});
      }
      judged.push_back(std::move(output));
    }
  }
  return judged;
}

OutputKind kind_of(const JudgedOutput& output, std::span<const Constant> tensors) {
  if (output.kind) return *output.kind;
  int64_t length = 0;
  double rows = 0;
  double of_unit_length = 0;
  double variance = 0;
  double offset = 0;
  double skew = 0;
  double lead = 0;
  std::set<ptrdiff_t> winners;
  for (const Constant& tensor : tensors) {
    length = tensor.shape().rank() == 0 ? 1 : tensor.shape().back();
    if (length < 2) return OutputKind::Values;
    const auto count = static_cast<double>(length);
    for (auto rest = tensor.as<float>(); !rest.empty(); rest = rest.subspan(length)) {
      const std::span<const float> row = rest.first(length);
      const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
      const double mean = std::accumulate(row.begin(), row.end(), 0.0) / count;
      std::array<float, 2> best{};
      std::ranges::partial_sort_copy(row, best, std::greater());
      rows += 1;
      of_unit_length += length >= kFewestFeatures && std::abs(squares - 1) < 1e-3 ? 1 : 0;
      variance += (squares - count * mean * mean) / (count - 1);
      offset += count * mean * mean;
      skew += (best[0] - mean) / (mean - std::ranges::min(row));
      lead += best[0] - best[1];
      winners.insert(std::ranges::max_element(row) - row.begin());
    }
  }
  if (rows > 0 && of_unit_length == rows) return OutputKind::Features;
  // Logits are a few units apart, and show in one of these ways. The best class stands out further
  // than the worst: clearly among many classes, or slightly if each row also sums to about zero,
  // which training with a softmax never changes. Or different classes win, each by far.
  const double deviation = std::sqrt(variance / rows);
  const bool centred = offset < 0.05 * variance && (length == 2 || skew > 1.1 * rows);
  const bool skewed = length >= kFewestClasses && skew > 1.25 * rows;
  const bool decisive = winners.size() > 4 && lead > std::max(2.0, 0.7 * deviation) * rows;
  const bool logits = output.linear && deviation > 0.5 && deviation < 10 &&
                      (output.spans_vocabulary || centred || skewed || decisive);
  return logits ? OutputKind::Scores : OutputKind::Values;
}

}  // namespace rt::converter
