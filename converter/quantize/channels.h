// Which channels of a float graph can be multiplied by a positive factor: the products that make
// them take the factor into their weights or gains, and the products that read them take it out.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "converter/ir/graph.h"

namespace rt::converter {

/// Numbers the channels of a graph, which must outlive this. Those that can only be scaled
/// together, as along a residual stream, get one number.
class Channels {
 public:
  explicit Channels(const Graph& graph);

  /// Every number is less than this.
  size_t count() const { return parents_.size(); }
  /// A number for each index along the last axis. Empty if the channels are not told apart, and
  /// then none of them is free.
  std::vector<size_t> of(Value x) const;
  /// Whether the channel may have another factor than 1.
  bool is_free(size_t channel) const { return !fixed_[root(channel)]; }

  /// A graph with the same results up to rounding, in which each free channel is multiplied by its
  /// factor.
  std::unique_ptr<Graph> scaled(std::span<const double> factors) const;

 private:
  using Pattern = std::vector<size_t>;

  size_t root(size_t channel) const;
  Pattern fresh(Size count);
  Pattern repeated(Value x, Size count) const;
  Pattern read(Value x);
  void fix(const Pattern& pattern);
  void tie(const Pattern& pattern, Value x);
  Pattern follow(const Node& node);
  Pattern follow_product(const Node& node);
  Pattern follow_binary(const Node& node);
  Pattern follow_concat(const Node& node);
  bool is_own_constant(Value x) const;

  const Graph& graph_;
  std::vector<size_t> uses_;
  /// By the id of a value: the channels of its first elements, which repeat through the rest.
  std::vector<Pattern> patterns_;
  /// A forest of the channels that are tied. Whether a tree is fixed is noted at its root. Looking
  /// for a root shortens the way to it.
  mutable std::vector<size_t> parents_;
  std::vector<bool> fixed_;
};

}  // namespace rt::converter
