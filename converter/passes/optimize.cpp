#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

Value fuse_function(const Node& node, const Sweep& sweep) {
  if (const Value idiom = fuse_idiom(node, sweep)) return idiom;
  const Value fused = fuse_normalization(node, sweep);
  return fused ? fused : fuse_activation(node, sweep);
}

}  // namespace

void optimize(std::unique_ptr<Graph>& graph) {
  rewrite_fully(graph, fuse_function);
  rewrite_fully(graph, fuse_attention);
  // A norm over channels shows itself only once they are the last axis.
  if (rewrite_fully(graph, sink_transpose)) rewrite_fully(graph, fuse_function);
  rewrite(graph, share_heads);
  rewrite_fully(graph, cancel_split);
  rewrite_fully(graph, fuse_into_product);
  if (rewrite(graph, project_before_upsampling)) rewrite_fully(graph, fuse_into_product);
  lower_quantized(graph);
  rewrite(graph, keep_narrow_weights);
}

void lower_quantized(std::unique_ptr<Graph>& graph) {
  // Products that have become integer ones take in more, and that can bring up the next Quantize.
  for (int round = 0; round < 2 && rewrite_fully(graph, stay_quantized); ++round) {
    rewrite_fully(graph, sink_transpose);
    rewrite_fully(graph, fuse_into_product);
  }
}

}  // namespace rt::converter
