#include "converter/samples/gains.h"

#include <algorithm>
#include <map>
#include <optional>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"

namespace rt::converter {
namespace {

/// Which element of the input the node takes, if it takes one by a constant index.
std::optional<double> element_taken(const Node& node) {
  if (node.inputs[0].rank() != 1 || node.outputs[0].shape().elements() != 1) return std::nullopt;
  if (node.op == Op::Gather) return uniform_value(node.inputs[1]);
  if (node.op != Op::Slice || !node.sizes[0].known()) return std::nullopt;
  return static_cast<double>(node.sizes[0].value());
}

bool is_binary(const Node& node, BinaryFunction function) {
  return node.op == Op::Binary && node.attributes.binary == function;
}

/// Whether the result is still noise, and not yet a signal with noise added.
bool keeps_noise(const Node& node, const std::vector<bool>& noise) {
  const auto is_noise = [&](Value x) -> bool { return noise[x.id()]; };
  if (is_binary(node, BinaryFunction::Mul)) return std::ranges::any_of(node.inputs, is_noise);
  if (!moves_data(node.op) && !is_element_wise(node.op)) return node.op == Op::Random;
  return std::ranges::all_of(node.inputs, [&](Value x) { return is_noise(x) || x.constant(); });
}

}  // namespace

std::vector<bool> find_gains(const Graph& graph, Value input) {
  constexpr int64_t kMostGains = 8;
  const Size count = input.shape().elements();
  if (!is_float(input.dtype()) || !count.known() || count.value() > kMostGains) return {};
  // By the id of each value that comes from the input alone: its element, if it has just one.
  std::map<size_t, std::optional<double>> own = {{input.id(), std::nullopt}};
  if (count == 1) own[input.id()] = 0;
  const auto is_own = [&](Value x) { return x && own.contains(x.id()); };
  const auto is_data = [&](Value x) { return x && !is_own(x) && x.constant() == nullptr; };
  std::vector<bool> noise(graph.value_count());
  std::vector<bool> gains;
  for (const Node* node : graph.nodes()) {
    const Value y = node->outputs[0];
    const auto gain = std::ranges::find_if(node->inputs, is_own);
    if (gain == node->inputs.end()) {
      noise[y.id()] = keeps_noise(*node, noise);
      continue;
    }
    const std::optional<double> element = own[gain->id()];
    if (std::ranges::none_of(node->inputs, is_data)) {
      if (!moves_data(node->op) && !is_element_wise(node->op)) return {};
      own[y.id()] = element ? element : element_taken(*node);
      continue;
    }
    const bool multiplies = is_binary(*node, BinaryFunction::Mul);
    if ((!multiplies && !is_binary(*node, BinaryFunction::Div)) || gain->shape().elements() != 1 ||
        y.shape().elements() == 1) {
      return {};
    }
    gains.resize(count.value());
    if (element && *element >= 0 && *element < static_cast<double>(gains.size())) {
      gains[static_cast<size_t>(*element)] = multiplies && keeps_noise(*node, noise);
    }
  }
  return gains;
}

}  // namespace rt::converter
