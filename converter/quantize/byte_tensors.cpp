#include "converter/quantize/byte_tensors.h"

#include <algorithm>

#include "converter/ir/build.h"
#include "converter/ir/rewrite.h"
#include "converter/ir/traits.h"
#include "converter/passes/resizes.h"

namespace rt::converter {
namespace {

/// What is known about one value.
struct Facts {
  /// It comes from static products, through nodes that can compute on bytes.
  bool available = false;
  /// Some user does better with bytes.
  bool wanted = false;
  /// Some user needs floats.
  bool refused = false;
  /// Its only user can take a later Quantize back to it, or skip it with one table.
  bool covered = false;
};

/// Whether the node is an element-wise function of one tensor.
bool is_function_of_one(const Node& node) {
  return node.op == Op::Unary || (node.op == Op::Binary &&
                                  (uniform_value(node.inputs[0]) || uniform_value(node.inputs[1])));
}

bool has_byte_form(const Node& node) {
  return node.outputs[0].dtype() == DType::Float32 &&
         (picks_elements(node) || takes_mean(node) || node.op == Op::Unary ||
          node.op == Op::Binary);
}

}  // namespace

std::vector<bool> find_byte_tensors(const Graph& graph, const Plan& plan, const Ranges& ranges) {
  const std::vector<const Node*> nodes = graph.nodes();
  const std::vector<size_t> uses = count_uses(graph);
  const auto is_static = [&](const Node* node) {
    const auto entry = plan.find(node);
    return entry != plan.end() && entry->second.precision == Precision::Static;
  };

  std::vector<Facts> facts(graph.value_count());
  const auto readable = [&](Value x) {
    return x.dtype() != DType::Float32 || facts[x.id()].available || uniform_value(x);
  };
  // A bilinear resize has a form in bytes only as a whole, with no rounding between its two passes.
  std::vector<bool> halfway(graph.value_count());
  for (const Node* node : nodes) {
    Facts& output = facts[node->outputs[0].id()];
    output.available =
        is_static(node) || (has_byte_form(*node) && std::ranges::all_of(node->inputs, readable));
    if (!interpolates_linearly(node)) continue;
    const Value half = node->inputs[0];
    if (uses[half.id()] == 1 && !facts[half.id()].available &&
        interpolates_linearly(half.producer()) && readable(half.producer()->inputs[0])) {
      output.available = facts[half.id()].available = halfway[half.id()] = true;
    }
  }

  for (const Value result : graph.results()) facts[result.id()].refused = true;
  std::vector<bool> bytes(graph.value_count());
  for (auto step = nodes.rbegin(); step != nodes.rend(); ++step) {
    const Node& node = **step;
    const size_t id = node.outputs[0].id();
    const Facts output = facts[id];
    const bool in_bytes =
        output.available && output.wanted && !output.refused && ranges.contains(id);
    bytes[id] = in_bytes && !output.covered;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value x = node.inputs[i];
      if (!x) continue;
      Facts& input = facts[x.id()];
      // A mean takes bytes if it must, but is cheap enough and more exact on floats.
      input.wanted =
          input.wanted || (is_static(&node) && i == 0) || (in_bytes && !takes_mean(node));
      input.refused = input.refused || !(is_static(&node) || in_bytes || takes_mean(node));
      const bool continues_chain =
          is_function_of_one(node) && x.producer() != nullptr && is_function_of_one(*x.producer());
      input.covered = uses[x.id()] == 1 && in_bytes &&
                      (picks_elements(node) || continues_chain || halfway[x.id()]);
    }
  }
  return bytes;
}

}  // namespace rt::converter
