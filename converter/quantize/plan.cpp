#include "converter/quantize/plan.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "converter/error.h"
#include "converter/ir/traits.h"
#include "converter/passes/integer_product.h"
#include "converter/passes/match.h"
#include "converter/quantize/histogram.h"

namespace rt::converter {
namespace {

/// A smaller table would save too few bytes to be worth any error.
constexpr size_t kLeastStoredTable = 1 << 18;

bool matches(const std::string& glob, const Node& node) {
  // A name may itself contain brackets, so it also matches as it is spelled.
  return glob == node.name || fnmatch(glob.c_str(), node.name.c_str(), 0) == 0;
}

bool has_ordinary_floats(Value x) {
  if (x.constant() == nullptr || x.dtype() != DType::Float32) return false;
  const auto values = x.constant()->as<float>();
  const bool ordinary =
      std::ranges::all_of(values, [](float w) { return std::abs(w) < Histogram::kHuge; });
  x.constant()->forget();
  return ordinary && !values.empty();
}

std::optional<Choice> first_choice(const Node& node, const Ranges& ranges) {
  if (node.op == Op::BlockLinear) return Choice{Precision::Blocks};
  if (node.op == Op::Gather) {
    const Value table = node.inputs[0];
    const bool embeds = node.attributes.axis == 0 && table.rank() == 2 &&
                        has_ordinary_floats(table) && table.size(1).value() >= 16 &&
                        table.constant()->elements() >= kLeastStoredTable;
    return embeds ? std::optional(Choice{Precision::Stored, 0}) : std::nullopt;
  }
  const bool recurs = node.op == Op::Recurrent;
  if (!(is_product(node.op) || recurs) || !has_ordinary_floats(node.inputs[1]) ||
      node.inputs[1].size(-1).value() > kMaxIntegerDepth) {
    return std::nullopt;
  }
  const bool calibrated = !recurs && ranges.contains(node.inputs[0].id());
  if (node.op != Op::DepthwiseConv) {
    return Choice{calibrated ? Precision::Static : Precision::Dynamic};
  }
  // Measuring the input would take longer than these few products, and their kernel needs no
  // headroom.
  return calibrated ? std::optional(Choice{Precision::Static, 0}) : std::nullopt;
}

/// Turns the choices for linear layers into Blocks where that is called for, and lets a table of
/// embeddings share the weights of such a layer.
void choose_blocks(const Graph& graph, int bits, Plan& plan) {
  // A language model loses most to errors in its output layer.
  constexpr Choice kForVocabulary = {.precision = Precision::Blocks, .headroom = 4, .block = 32};
  const bool decodes = std::ranges::any_of(graph.states, &State::context);
  std::set<const Constant*> tables;
  for (const auto& [node, choice] : plan) {
    if (choice.precision == Precision::Stored) tables.insert(node->inputs[0].constant());
  }
  std::set<const Constant*> vocabularies = tables;
  for (const Port& port : graph.outputs) {
    const Node* last = unreshaped(port.value).from(Op::Linear);
    if (decodes && last != nullptr) vocabularies.insert(last->inputs[1].constant());
  }

  std::set<const Constant*> in_blocks;
  for (auto& [node, choice] : plan) {
    const bool wanted = bits == 4 || (decodes && choice.precision == Precision::Dynamic);
    if (node->op != Op::Linear || !wanted) continue;
    const Constant* weights = node->inputs[1].constant();
    choice = vocabularies.contains(weights)
                 ? kForVocabulary
                 : Choice{.precision = Precision::Blocks, .headroom = 8, .bits = bits};
    in_blocks.insert(weights);
  }
  for (auto& [node, choice] : plan) {
    if (choice.precision == Precision::Stored && in_blocks.contains(node->inputs[0].constant())) {
      choice = kForVocabulary;
    }
  }
}

}  // namespace

Plan make_plan(const Graph& graph, const Ranges& ranges, const QuantizeOptions& options,
               Reasons* left_out) {
  const std::vector<std::string>& keep_float = options.keep_float;
  const std::vector<const Node*> nodes = graph.nodes();
  for (const std::string& glob : keep_float) {
    if (std::ranges::none_of(nodes, [&](const Node* node) { return matches(glob, *node); })) {
      fail("--keep-float '{}' matches no node; `rt inspect` lists the names in a converted model",
           glob);
    }
  }
  Plan plan;
  for (const Node* node : nodes) {
    const auto names_it = [&](const std::string& glob) { return matches(glob, *node); };
    if (std::ranges::any_of(keep_float, names_it)) {
      if (left_out != nullptr) (*left_out)[node] = "named by --keep-float";
      continue;
    }
    if (const std::optional<Choice> choice = first_choice(*node, ranges)) plan[node] = *choice;
  }
  choose_blocks(graph, options.weight_bits, plan);
  return plan;
}

}  // namespace rt::converter
