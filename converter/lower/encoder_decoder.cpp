#include "converter/lower/encoder_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "converter/ir/rewrite.h"
#include "converter/lower/cache.h"
#include "runtime/core/ops/attention.h"
#include "runtime/tasks/text/encoder_decoder.h"

namespace rt::converter::lower {
namespace {

using Input = ops::AttentionInput;

bool is_cross_attention(const Node& node) {
  return node.op == Op::Attention && node.input(Input::Count) && !node.attributes.causal;
}

/// A constant like x [1, T, heads, size], with so many positions.
Value zeros_like(Value x, int64_t positions) {
  return x.graph().constant(
      Constant(DType::Float32, {1, positions, x.size(2).value(), x.size(3).value()}));
}

/// Copies the graph with each cross-attention as `change` leaves it, on caches that have names.
std::unique_ptr<Graph> with_shared_caches(const Graph& whole, void (*change)(Node& attention)) {
  return rewritten(whole, [&](Node node, const Sweep& /*sweep*/) {
    if (!is_cross_attention(node)) return Value();
    Graph& graph = node.outputs[0].graph();
    for (size_t i = Input::KeyCache; i < node.inputs.size(); ++i) {
      const Value cache = node.inputs[i] = graph.placeholder(node.inputs[i].type());
      graph.states.push_back({cache, cache, 0, fmt::format("source {}", graph.states.size())});
    }
    const Value before = node.outputs[0];
    change(node);
    const Value after = graph.add(std::move(node));
    return after.type() == before.type() ? after : Value();
  });
}

}  // namespace

Value attend_to_source(Value query, Value key, Value value, float scale) {
  return attend_with_caches({.op = Op::Attention,
                             .inputs = {query, key, value, {}, size_scalar(query.graph(), 0)},
                             .attributes = {.scale = scale}},
                            at_largest(key.size(1)));
}

bool is_encoder_decoder(const Graph& graph) {
  return graph.inputs.size() == 2 &&
         std::ranges::any_of(graph.nodes(), [](const Node* n) { return is_cross_attention(*n); });
}

std::unique_ptr<Graph> encoder_of(const Graph& whole) {
  // Attention without any query would not run, and so would store nothing.
  std::unique_ptr<Graph> encoder = with_shared_caches(whole, [](Node& attention) {
    attention.inputs[Input::Query] = zeros_like(attention.inputs[Input::Query], 1);
  });
  const std::vector<const Node*> nodes = whole.nodes();
  const Node* first =
      *std::ranges::find_if(nodes, [](const Node* node) { return is_cross_attention(*node); });
  encoder->name = text::kEncoderGraph;
  encoder->origin = "length";
  encoder->inputs.pop_back();
  encoder->outputs = {{"length", size_scalar(*encoder, first->inputs[Input::Key].size(1))}};
  encoder->metadata.clear();
  std::erase_if(encoder->states, [](const State& state) { return state.name.empty(); });
  // The first reduction of an encoder of sound finds the peak of its features.
  const std::vector<const Node*> own = encoder->nodes();
  const auto peak = std::ranges::find(own, Op::Reduce, &Node::op);
  if (encoder->inputs[0].name == text::kSamplesInput && peak != own.end()) {
    encoder->outputs.push_back({text::kPeakOutput, (*peak)->outputs[0]});
  }
  return encoder;
}

std::unique_ptr<Graph> decoder_of(const Graph& whole) {
  std::unique_ptr<Graph> decoder = with_shared_caches(whole, [](Node& attention) {
    const Value key = attention.inputs[Input::Key];
    attention.inputs[Input::Count] = size_scalar(key.graph(), key.size(1));
    attention.inputs[Input::Key] = zeros_like(key, 0);
    attention.inputs[Input::Value] = zeros_like(attention.inputs[Input::Value], 0);
  });
  decoder->name = text::kDecoderGraph;
  decoder->inputs.erase(decoder->inputs.begin());
  decoder->inputs[0].name = "input_ids";
  drop_unused_caches(*decoder);
  return decoder;
}

}  // namespace rt::converter::lower
