#include "converter/passes/passes.h"

namespace rt::converter {
namespace {

Value fuse_function(const Node& node, const Sweep& sweep) {
  const Value fused = fuse_normalization(node, sweep);
  return fused ? fused : fuse_activation(node, sweep);
}

}  // namespace

void optimize(std::unique_ptr<Graph>& graph) {
  rewrite_fully(graph, fuse_function);
  rewrite_fully(graph, fuse_attention);
  // A norm over channels shows itself only once they are the last axis.
  if (rewrite_fully(graph, sink_transpose)) rewrite_fully(graph, fuse_function);
  rewrite_fully(graph, fuse_into_product);
  lower_quantized(graph);
}

void lower_quantized(std::unique_ptr<Graph>& graph) {
  if (rewrite_fully(graph, stay_quantized)) rewrite_fully(graph, sink_transpose);
}

}  // namespace rt::converter
