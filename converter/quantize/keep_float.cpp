#include "converter/quantize/keep_float.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "converter/error.h"
#include "converter/ir/layers.h"
#include "converter/ir/traits.h"
#include "converter/quantize/integer_attention.h"
#include "converter/warning.h"

namespace rt::converter {
namespace {

using Nodes = std::vector<const Node*>;

/// A name may join several with semicolons, as TFLite does for what it has fused.
bool matches(const std::string& glob, const std::string& name) {
  // A name may itself contain brackets, so it also matches as it is spelled.
  const auto fits = [&](const std::string& text) {
    return glob == text || fnmatch(glob.c_str(), text.c_str(), 0) == 0;
  };
  std::istringstream parts(name);
  for (std::string part; std::getline(parts, part, ';');) {
    if (fits(part)) return true;
  }
  return fits(name);
}

bool is_in_module(std::string module, const std::string& name) {
  if (module.ends_with('/') || module.ends_with('.')) module.pop_back();
  return !module.empty() && (matches(module + "[./]*", name) || matches("/" + module + "/*", name));
}

/// For each value, by id, the last layer that it comes from through nodes that can work on bytes.
Nodes find_layers_before(const Graph& graph) {
  Nodes layers(graph.value_count());
  for (const Node* node : graph.nodes()) {
    const Node*& last = layers[node->outputs[0].id()];
    if (is_layer(*node)) {
      last = node;
    } else if (is_element_wise(node->op) || picks_elements(*node) || takes_mean(*node)) {
      for (const Value x : node->inputs) {
        const Node* layer = x ? layers[x.id()] : nullptr;
        if (layer == nullptr) continue;
        if (last == nullptr || layer->outputs[0].id() > last->outputs[0].id()) last = layer;
      }
    }
  }
  return layers;
}

/// How many pairs of neighbouring characters of the pattern occur in the name.
size_t likeness(std::string_view pattern, std::string_view name) {
  size_t shared = 0;
  for (size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (name.find(pattern.substr(i, 2)) != std::string_view::npos) ++shared;
  }
  return shared;
}

[[noreturn]] void refuse(const std::string& pattern, const Nodes& layers) {
  const auto nearest = std::ranges::max_element(
      layers, {}, [&](const Node* layer) { return likeness(pattern, layer->name); });
  if (nearest == layers.end()) {
    fail("--keep-float '{}' matches no node, and the model has no weights; leave it out", pattern);
  }
  fail(
      "--keep-float '{}' matches no node that computes anything; the nearest layer is '{}', and "
      "`rt inspect` lists all names in a converted model",
      pattern, (*nearest)->name);
}

template <class Predicate>
Nodes those_of(Nodes nodes, Predicate wanted) {
  std::erase_if(nodes, [&](const Node* node) { return !wanted(*node); });
  return nodes;
}

Nodes attention_for(const std::string& pattern, const Graph& graph) {
  return those_of(graph.nodes(), [&](const Node& node) {
    return gains_from_integers(node) &&
           (matches(pattern, node.name) || is_in_module(pattern, node.name));
  });
}

Nodes layers_for(const std::string& pattern, const Graph& graph) {
  const Nodes nodes = graph.nodes();
  const Nodes layers = those_of(nodes, is_layer);
  const auto is_named = [&](const Node& node) { return matches(pattern, node.name); };
  const auto is_inside = [&](const Node& node) { return is_in_module(pattern, node.name); };
  if (Nodes named = those_of(layers, is_named); !named.empty()) return named;
  if (Nodes inside = those_of(layers, is_inside); !inside.empty()) return inside;

  const Nodes others =
      those_of(nodes, [&](const Node& node) { return is_named(node) || is_inside(node); });
  if (others.empty()) refuse(pattern, layers);
  const Nodes layers_before = find_layers_before(graph);
  // These read floats whatever comes before them, and so are the moves that lead up to them.
  std::set<std::string_view> staying;
  for (const Node* node : others) {
    if (node->op == Op::Softmax || node->op == Op::LayerNorm || node->op == Op::Attention) {
      staying.insert(node->name);
    }
  }
  Nodes before;
  for (const Node* node : others) {
    const Node* layer = layers_before[node->outputs[0].id()];
    if (layer != nullptr && !staying.contains(node->name)) before.push_back(layer);
  }
  if (before.empty() && attention_for(pattern, graph).empty()) {
    warn("--keep-float '{}' changes nothing: it names no node that would be quantized", pattern);
  }
  return before;
}

}  // namespace

std::vector<std::string> names_to_keep(const Graph& graph,
                                       const std::vector<std::string>& patterns) {
  std::vector<std::string> names;
  for (const std::string& pattern : patterns) {
    for (const Node* layer : layers_for(pattern, graph)) names.push_back(layer->name);
    for (const Node* node : attention_for(pattern, graph)) names.push_back(node->name);
  }
  return names;
}

}  // namespace rt::converter
