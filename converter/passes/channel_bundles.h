// Which channels the results of a graph depend on.
//
// A dense layer, which is a Linear or a Conv without groups, makes new channels. They pass through
// nodes that keep channels apart, such as depthwise convolutions, pools and sums, until other dense
// layers read them. The tensors along the way form a bundle: a channel can leave all of them or
// none.
#pragma once

#include <optional>
#include <vector>

#include "converter/passes/channel_intervals.h"

namespace rt::converter {

struct Bundle {
  /// The dense layers whose results are in the bundle, and those whose inputs are.
  std::vector<const Node*> writers, readers;
  /// For each channel. The results stay the same if every reader takes the channels that are not
  /// needed for constants, each with any value from its interval.
  std::vector<bool> needed;
};

/// The graph must outlive this.
class Bundles {
 public:
  /// Bundles hold uint8 tensors, and with `floats` also float ones.
  Bundles(const Graph& graph, bool floats);

  const std::vector<Bundle>& all() const { return bundles_; }
  /// An index into all(), if the tensor is in a bundle. Its last axis holds the bundle's channels,
  /// several times over if a Reshape has flattened an image.
  std::optional<size_t> index_of(Value x) const;
  /// Empty unless the tensor is in a bundle.
  std::span<const Interval> intervals(Value x) const;

 private:
  bool is_followed(Value x) const;
  bool is_own_layer(const Node& node) const;
  std::optional<std::vector<size_t>> tied_inputs(const Node& node) const;
  bool follow(const Node& node, const std::vector<size_t>& tied);
  size_t root(size_t value);
  void number_bundles(const std::vector<const Node*>& nodes);
  void need(size_t bundle, size_t channel);
  void need_inputs(const Node& layer, size_t channel);

  bool floats_;
  std::vector<size_t> uses_;
  /// How many more intervals may be computed. Each weight adds to it, which keeps time and memory
  /// in proportion to the model.
  size_t credit_ = 0;
  /// By the id of a value. `parents_` is a forest with a tree for each bundle.
  std::vector<Intervals> intervals_;
  std::vector<size_t> parents_, indices_;
  std::vector<Bundle> bundles_;
  /// For each bundle, how many channels are not needed so far.
  std::vector<size_t> spare_;
  /// The needed channels, by bundle and number, whose writers are yet to be looked at.
  std::vector<std::pair<size_t, size_t>> pending_;
};

}  // namespace rt::converter
