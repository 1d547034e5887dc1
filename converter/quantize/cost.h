// A fixed model of how long a node takes, so that choices never depend on a clock.
#pragma once

#include <cstdint>
#include <optional>

#include "converter/quantize/plan.h"

namespace rt::converter {

/// Of a float node that has weights, when every dimension is at its maximum.
uint64_t multiply_adds(const Node& node);

/// Nanoseconds on one core of the target for a float node that has weights, were it given this
/// choice, or left in float. It includes measuring and quantizing the input, except under Static,
/// whose input usually is uint8 already. It leaves out the activation, which no choice saves.
double estimated_time(const Target& target, const Node& node, const std::optional<Choice>& choice);

/// The least headroom at which a product is as fast as at this one. Winograd's form can need more
/// than Target::useful_headroom(), since it holds only sums below 2^25.
int useful_headroom(const Target& target, const Node& node, int headroom);

/// Nanoseconds to quantize a float tensor.
double quantizing_time(const Target& target, Value x);

/// The estimated time of all layers of the graph under a plan. An empty one leaves them in float.
double estimated_time(const Target& target, const Graph& graph, const Plan& plan);

/// The same for one layer.
double planned_time(const Target& target, const Node& layer, const Plan& plan);

/// What a search keeps low: the time of layers, plus a price on the bytes of their weights.
class CostModel {
 public:
  /// The price follows from the plan that the search starts with. The target must outlive this.
  CostModel(const Target& target, const Graph& graph, const Plan& first);

  /// In nanoseconds, as estimated_time().
  double of(const Node& layer, const std::optional<Choice>& choice) const;
  double of(const Plan& plan) const;
  /// In nanoseconds.
  double byte_price() const { return byte_price_; }

 private:
  const Target& target_;
  std::vector<const Node*> layers_;
  double byte_price_ = 0;
};

}  // namespace rt::converter
