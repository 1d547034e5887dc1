#include "converter/quantize/fragile.h"

#include <algorithm>
#include <cmath>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/quantize/cost.h"

namespace rt::converter {
namespace {

/// What becomes of a value, as a set of these bits.
enum Use : uint8_t { kMagnitude = 1, kLogarithm = 2, kOther = 4 };

uint8_t use_by_function(UnaryFunction function, uint8_t of_result) {
  if (function == UnaryFunction::Identity) return of_result;
  if (function == UnaryFunction::Abs) return kMagnitude;
  return function == UnaryFunction::Log ? kLogarithm : kOther;
}

/// What a node does with its inputs, given what becomes of its result.
uint8_t use_by(const Node& node, uint8_t of_result) {
  if (moves_data(node.op)) return of_result;
  if (node.op == Op::Unary) return use_by_function(node.attributes.unary, of_result);
  if (node.op != Op::Binary) return kOther;
  const BinaryFunction function = node.attributes.binary;
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  if ((function == BinaryFunction::Mul && a == b) ||
      (function == BinaryFunction::Pow && uniform_value(b) == 2)) {
    return kMagnitude;
  }
  // A gain, or a floor that keeps a logarithm finite.
  const bool adjusts = function == BinaryFunction::Mul || function == BinaryFunction::Div ||
                       function == BinaryFunction::Add || function == BinaryFunction::Max;
  return adjusts && (uniform_value(a) || uniform_value(b)) ? of_result : uint8_t{kOther};
}

/// By the id of each value.
std::vector<uint8_t> find_uses(const Graph& graph) {
  std::vector<uint8_t> uses(graph.value_count());
  for (const Value result : graph.results()) uses[result.id()] = kOther;
  const std::vector<const Node*> nodes = graph.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const uint8_t use = use_by(**node, uses[(*node)->outputs[0].id()]);
    for (const Value x : (*node)->inputs) {
      if (x) uses[x.id()] |= use;
    }
  }
  return uses;
}

/// The norm of the weights of the strongest input channel, over that of the median live one.
double imbalance(const Node& product) {
  constexpr size_t kLeastChannels = 16;
  const Value weights = product.inputs[1];
  int64_t channels = weights.size(-1).value();
  for (const int taps : product.attributes.window) channels /= taps;
  std::vector<double> squares(channels);
  const auto values = weights.constant()->as<float>();
  for (size_t i = 0; i < values.size(); ++i) squares[i % squares.size()] += std::pow(values[i], 2);
  std::erase(squares, 0);
  if (squares.size() < kLeastChannels) return 1;
  std::ranges::sort(squares);
  return std::sqrt(squares.back() / squares[squares.size() / 2]);
}

}  // namespace

Reasons find_fragile(const Graph& graph) {
  const std::vector<uint8_t> uses = find_uses(graph);
  // Whether a value comes from some layer. A single filter, as for pre-emphasis, is none.
  std::vector<bool> learned(graph.value_count());
  Reasons fragile;
  for (const Node* node : graph.nodes()) {
    const bool raw =
        std::ranges::none_of(node->inputs, [&](Value x) { return x && learned[x.id()]; });
    const Value y = node->outputs[0];
    for (const Value output : node->outputs) {
      learned[output.id()] = !raw || (has_weights(*node) && y.size(-1) != 1);
    }
    if (!is_product(node->op)) continue;
    const uint8_t use = use_by_function(node->attributes.unary, uses[y.id()]);
    if (use == kLogarithm) {
      fragile[node] = "fragile: a logarithm magnifies the errors of its small results";
    } else if (raw && (use & kMagnitude) != 0 && (use & kOther) == 0 && !clamps(node->attributes)) {
      fragile[node] = "fragile: a filter bank on the raw signal, whose faint bands would drown";
    }
  }
  return fragile;
}

Reasons find_lopsided(const Graph& graph, const Plan& plan) {
  // Most channels are then left with four of a weight's seven bits.
  constexpr double kLeastImbalance = 8;
  constexpr double kShareOfFloatTime = 0.1;
  std::multimap<double, const Node*, std::greater<>> suspects;
  for (const Node* node : graph.nodes()) {
    if (is_product(node->op) && plan.contains(node) &&
        plan.at(node).precision == Precision::Dynamic && is_small(*node)) {
      suspects.emplace(imbalance(*node), node);
    }
  }
  double budget = kShareOfFloatTime * float_time(graph);
  Reasons lopsided;
  for (const auto& [ratio, node] : suspects) {
    const double cost = estimated_time(*node, std::nullopt) - estimated_time(*node, plan.at(node));
    if (ratio < kLeastImbalance || cost > budget) continue;
    budget -= std::max(cost, 0.0);
    lopsided[node] = "fragile: its input channels differ widely in weight";
  }
  return lopsided;
}

}  // namespace rt::converter
