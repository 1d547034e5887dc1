#include "converter/quantize/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "converter/ir/layers.h"
#include "converter/quantize/cost.h"
#include "converter/quantize/round_weights.h"

namespace rt::converter {
namespace {

struct Words {
  const char* name;
  const char* reason;
};

Words words_for(Precision precision) {
  switch (precision) {
    case Precision::Static:
      return {"static", "the fastest way, with its input's range from calibration"};
    case Precision::Dynamic: return {"dynamic", "its input is measured in each run"};
    case Precision::Stored: return {"stored", "a large table, of which a run reads few rows"};
    default: return {"blocks", "each block of its weights and inputs has its own scale"};
  }
}

LayerOutcome describe_layer(const Target& target, const Node& node, const Decisions& decisions) {
  LayerOutcome layer = {.name = node.name,
                        .type = schema::EnumNameOp(node.op),
                        .precision = "float",
                        .multiply_adds = multiply_adds(node)};
  const auto first = decisions.first.find(&node);
  const auto final = decisions.final.find(&node);
  const bool arrived = weights_of(node).dtype() == DType::Int8;
  if (!arrived) layer.time = planned_time(target, node, decisions.final);
  if (first == decisions.first.end()) {
    const auto reason = decisions.left_out.find(&node);
    if (arrived) layer.precision = "source";
    layer.reason = arrived                              ? "it arrived quantized"
                   : reason != decisions.left_out.end() ? reason->second
                                                        : "it is as in the source model";
    return layer;
  }
  if (final != decisions.final.end()) {
    const Words words = words_for(final->second.precision);
    layer.precision = words.name;
    layer.headroom = final->second.headroom;
    layer.by_position = final->second.by_position;
    layer.reason = words.reason;
  }
  const auto found = decisions.sensitivities.find(&node);
  if (found == decisions.sensitivities.end()) return layer;
  layer.first_sensitivity = found->second.first;
  layer.sensitivity = found->second.now;
  const Choice was = first->second;
  layer.raised = final == decisions.final.end() || final->second != was;
  if (layer.raised) {
    if (layer.time) layer.added_time = *layer.time - estimated_time(target, node, was);
    layer.reason = fmt::format(
        "raised to stay within --max-error: as {}{}, it alone gave {:.2g} times the default bound",
        words_for(was.precision).name,
        was.headroom > 0 ? fmt::format(" with headroom {}", was.headroom) : "",
        found->second.first);
  }
  return layer;
}

/// The relative error that rounding alone gives the weights of a node.
double weight_error(const Node& node, Choice choice) {
  const Constant& weights = *weights_of(node).constant();
  if (weights.dtype() != DType::Float32) return 0;
  const auto depth = static_cast<size_t>(weights.shape().back());
  const auto error_of = [&](const auto& rounded) {
    const std::span<const float> real = weights.as<float>();
    double noise = 0;
    double signal = 0;
    for (size_t i = 0; i < real.size(); ++i) {
      noise += std::pow(real[i] - rounded(i), 2);
      signal += std::pow(real[i], 2);
    }
    weights.forget();
    return noise == 0 ? 0 : std::sqrt(noise / signal);
  };
  if (choice.precision != Precision::Blocks) {
    const IntegerWeights whole = round_weights(weights, choice.headroom);
    const std::span<const int8_t> q = whole.values.as<int8_t>();
    return error_of([&](size_t i) { return static_cast<float>(q[i]) * whole.scales[i / depth]; });
  }
  const Constant matrix(
      DType::Float32, {weights.shape().elements() / weights.shape().back(), weights.shape().back()},
      weights.as<std::byte>());
  const auto whole = round_blocks(matrix, choice.bits, choice.block, choice.headroom);
  const std::span<const int8_t> q = whole.values.as<int8_t>();
  const size_t blocks = (depth + choice.block - 1) / choice.block;
  return error_of([&](size_t i) {
    const size_t block = i / depth * blocks + i % depth / choice.block;
    return static_cast<float>(q[i] - whole.zeros[block]) * whole.scales[block];
  });
}

}  // namespace

std::vector<const Node*> layers_of(const Graph& graph) {
  std::vector<const Node*> nodes = graph.nodes();
  std::erase_if(nodes, [](const Node* node) { return !is_layer(*node); });
  return nodes;
}

std::vector<LayerOutcome> describe_layers(const Target& target, const Graph& graph,
                                          const Decisions& decisions, bool explain) {
  std::vector<LayerOutcome> layers;
  for (const Node* node : layers_of(graph)) {
    layers.push_back(describe_layer(target, *node, decisions));
    if (explain && decisions.final.contains(node)) {
      layers.back().weight_error = weight_error(*node, decisions.final.at(node));
    }
  }
  return layers;
}

}  // namespace rt::converter
