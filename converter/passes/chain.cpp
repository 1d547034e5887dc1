#include "converter/passes/chain.h"

#include <map>

#include "converter/ir/build.h"
#include "converter/ir/traits.h"
#include "converter/limits.h"

namespace rt::converter {
namespace {

// These keep the search from taking quadratic time on a long chain.
constexpr size_t kMaxNodes = 128;
constexpr int kMaxChains = 6;

}  // namespace

Constant ElementwiseChain::operator()(const Constant& points) const {
  // In a graph of its own, with a constant for the source, every node folds. It is small and
  // thrown away, so the model is not charged for it.
  const Budget apart;
  Graph graph;
  std::map<size_t, Value> values = {{source.id(), graph.constant(points)}};
  Value result;
  for (const Node* node : nodes) {
    Node copy = *node;
    for (Value& input : copy.inputs) {
      input = input.constant() == nullptr
                  ? values.at(input.id())
                  : graph.constant(
                        Constant(input.dtype(), {1},
                                 input.constant()->as<std::byte>().first(size_of(input.dtype()))));
    }
    result = values[node->outputs[0].id()] = graph.add(copy);
  }
  return *result.constant();
}

bool find_chain(Value result, const std::function<bool(const ElementwiseChain&)>& accept) {
  // Taking the newest value first visits every user of a value before the value itself.
  std::map<size_t, Value, std::greater<>> frontier = {{result.id(), result}};
  ElementwiseChain chain;
  for (int chains = 0; chains < kMaxChains && chain.nodes.size() < kMaxNodes;) {
    const Node* node = frontier.begin()->second.producer();
    if (node == nullptr || !is_element_wise(node->op)) return false;
    frontier.erase(frontier.begin());
    chain.nodes.insert(chain.nodes.begin(), node);
    for (const Value input : node->inputs) {
      if (uniform_value(input)) continue;
      if (input.constant() != nullptr || input.shape() != result.shape()) return false;
      frontier.emplace(input.id(), input);
    }
    if (frontier.empty()) return false;
    if (frontier.size() == 1) {
      chain.source = frontier.begin()->second;
      if (accept(chain)) return true;
      ++chains;
    }
  }
  return false;
}

}  // namespace rt::converter
