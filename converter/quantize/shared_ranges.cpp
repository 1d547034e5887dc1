#include "converter/quantize/shared_ranges.h"

#include <algorithm>

#include "converter/ir/traits.h"
#include "converter/quantize/histogram.h"

namespace rt::converter {
namespace {

/// How many times its own step a tensor's shared step may be.
constexpr float kMostCoarsening = 1.5F;

/// Disjoint sets of tensors, by id, each with a range that covers those of its members.
class Groups {
 public:
  explicit Groups(Ranges& ranges) : ranges_(ranges) {}

  /// Does nothing if a member would become too coarse.
  void join(size_t a, size_t b) {
    Group& first = group_of(a);
    Group& second = group_of(b);
    const float low = std::min(first.low, second.low);
    const float high = std::max(first.high, second.high);
    const float finest = std::min(first.finest, second.finest);
    if (&first == &second || !((high - low) / 255 <= kMostCoarsening * finest)) return;
    first = {first.leader, low, high, finest, true};
    second.leader = first.leader;
  }

  void write_ranges() {
    for (const auto& entry : groups_) {
      const Group& group = group_of(entry.first);
      if (group.shared) ranges_[entry.first] = quantization_for(group.low, group.high);
    }
  }

 private:
  /// All but `leader` count only in the entry of the leader itself.
  struct Group {
    size_t leader;
    float low, high;
    /// The least step that a member would have by itself.
    float finest;
    bool shared;
  };

  Group& group_of(size_t id) {
    const float step = ranges_.at(id).scale();
    const float low = static_cast<float>(-ranges_.at(id).zero_point()) * step;
    groups_.try_emplace(id, Group{id, low, low + 255 * step, step, false});
    // Each step halves the path for the next search.
    while (groups_.at(id).leader != id) {
      size_t& leader = groups_.at(id).leader;
      id = leader = groups_.at(leader).leader;
    }
    return groups_.at(id);
  }

  Ranges& ranges_;
  std::map<size_t, Group> groups_;
};

}  // namespace

Ranges share_ranges(const Graph& graph, const std::vector<bool>& in_bytes, Ranges ranges) {
  Groups groups(ranges);
  // By the id of a value: the uint8 tensors with a range of their own that its elements come from.
  std::vector<std::vector<size_t>> origins(graph.value_count());
  // Whether a value simply keeps the quantization of its one origin.
  std::vector<bool> inherits(graph.value_count());
  for (const Node* node : graph.nodes()) {
    const size_t id = node->outputs[0].id();
    std::vector<size_t>& own = origins[id];
    if (picks_elements(*node)) {
      const size_t first = node->inputs[0].id();
      inherits[id] =
          node->op != Op::Concat && node->op != Op::Pad && (in_bytes[first] || inherits[first]);
      for (const Value input : node->inputs) {
        own.insert(own.end(), origins[input.id()].begin(), origins[input.id()].end());
        // What lies between two uint8 tensors has no other user.
        if (!in_bytes[input.id()]) origins[input.id()] = std::vector<size_t>();
      }
    }
    if (!in_bytes[id] || inherits[id]) continue;
    for (const size_t origin : own) groups.join(origin, id);
    own = {id};
  }
  groups.write_ranges();
  return ranges;
}

}  // namespace rt::converter
