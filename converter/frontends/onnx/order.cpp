#include "converter/frontends/onnx/order.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace rt::converter::onnx {
namespace {

/// A branch reads values of the graph around it without listing them as inputs.
void collect_reads(const SourceNode& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (!attribute.body) continue;
    for (const SourceNode& inner : attribute.body->nodes) collect_reads(inner, names);
    for (const ValueInfo& output : attribute.body->outputs) names.push_back(output.name);
  }
}

/// The nodes that the roots depend on, each after what it needs, cycles apart. It keeps its own
/// stack, because a chain may be many thousands of nodes long.
std::vector<size_t> depth_first(std::vector<std::vector<size_t>> needs,
                                const std::vector<size_t>& roots) {
  std::vector<size_t> order;
  std::vector<size_t> stack;
  std::vector<bool> seen(needs.size());
  const auto visit = [&](size_t node) {
    if (!seen[node]) stack.push_back(node);
    seen[node] = true;
  };
  for (const size_t root : roots) {
    visit(root);
    while (!stack.empty()) {
      if (std::vector<size_t>& rest = needs[stack.back()]; rest.empty()) {
        order.push_back(stack.back());
        stack.pop_back();
      } else {
        visit(rest.back());
        rest.pop_back();
      }
    }
  }
  return order;
}

}  // namespace

void order_nodes(Body& body) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < body.nodes.size(); ++i) {
    for (const std::string& name : body.nodes[i].outputs) {
      if (!name.empty()) producers[name] = i;
    }
  }
  const auto producers_of = [&](const std::vector<std::string_view>& names) {
    std::vector<size_t> found;
    for (const std::string_view name : names) {
      if (producers.contains(name)) found.push_back(producers[name]);
    }
    return found;
  };

  std::vector<std::vector<size_t>> needs;
  for (const SourceNode& node : body.nodes) {
    std::vector<std::string_view> reads;
    collect_reads(node, reads);
    needs.push_back(producers_of(reads));
  }
  std::vector<std::string_view> results;
  results.reserve(body.outputs.size());
  for (const ValueInfo& output : body.outputs) results.push_back(output.name);
  std::vector<size_t> live = depth_first(needs, producers_of(results));
  std::ranges::sort(live);

  std::vector<SourceNode> ordered;
  for (const size_t i : depth_first(needs, live)) ordered.push_back(std::move(body.nodes[i]));
  body.nodes = std::move(ordered);
}

}  // namespace rt::converter::onnx
