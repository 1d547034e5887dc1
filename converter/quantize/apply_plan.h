#pragma once

#include <map>
#include <memory>

#include "converter/ir/rewrite.h"
#include "converter/lower/blocks.h"
#include "converter/passes/integer_product.h"
#include "converter/quantize/block_moments.h"
#include "converter/quantize/moments.h"
#include "converter/quantize/plan.h"

namespace rt::converter {

/// Makes quantized graphs from a float one.
class Quantizer {
 public:
  /// The graph must outlive this. A product that has `moments` is fitted to them.
  Quantizer(const Graph& graph, Ranges ranges, MomentsByNode moments = {},
            float mask_value = QuantizeOptions().mask_value);

  std::unique_ptr<Graph> apply(const Plan& plan) { return apply(plan, byte_tensors(plan), {}); }
  /// For a trial: with these tensors in uint8, and what `substitute` gives for each node's result.
  std::unique_ptr<Graph> apply(const Plan& plan, const std::vector<bool>& in_bytes,
                               const Rule& substitute);
  /// As find_byte_tensors().
  std::vector<bool> byte_tensors(const Plan& plan) const;
  /// From now on, rounded weights are kept for further plans.
  void keep_weights() { keeps_ = true; }
  /// Blocks are fitted to these. Call it before apply().
  void set_block_moments(MomentsByWeights moments) { block_moments_ = std::move(moments); }

 private:
  using Key = std::pair<const Node*, Choice>;

  Value in_blocks(const Node& node, const Key& key);
  Value with_integer_weights(Node node, const Key& key);
  IntegerWeights rounded_weights(Node& node, const Node& original, Choice choice);

  const Graph& graph_;
  Ranges ranges_;
  MomentsByNode moments_;
  MomentsByWeights block_moments_;
  float mask_value_;
  std::vector<bool> masked_;
  bool keeps_;
  /// By layer and headroom, with what the bias must take if they were fitted.
  std::map<std::pair<const Node*, int>, std::pair<IntegerWeights, std::optional<Constant>>> rows_;
  std::map<Key, lower::BlockWeights> blocks_;
  /// In the graph that is being made. Layers with the same weights and choice share one.
  std::map<std::pair<const Constant*, Choice>, lower::BlockMatrix> matrices_;
};

}  // namespace rt::converter
