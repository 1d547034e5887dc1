// Control flow is a jump in the flat list of nodes. A Loop repeats the `body` nodes that follow it
// while its condition holds, and a branch is a loop of at most one trip.
#pragma once

#include <array>

#include "runtime/core/step.h"

namespace rt {

inline constexpr size_t kMaxLoopDepth = 16;

/// Checks that each body lies within the one around it, and fills no cache.
Status verify_loops(const File& file);

/// As Model::work(), with every loop at its bound.
uint64_t work_of_all_trips(const RunFrame& frame);

/// The loops that a run is in.
class Loops {
 public:
  explicit Loops(const RunFrame& frame) : frame_(frame) {}

  /// One past the last node of the innermost body, or of the graph.
  size_t end() const { return depth_ == 0 ? frame_.file.node_count() : open_[depth_ - 1].end; }
  /// The node before `next` has just run. If that is a Loop or ends a body, this moves `next`.
  /// Passing over a body adds to `work`.
  Status jump(size_t& next, uint64_t& work);

 private:
  struct Open {
    size_t head, end;
    int32_t trips;
  };

  const RunFrame& frame_;
  std::array<Open, kMaxLoopDepth> open_;
  size_t depth_ = 0;
};

}  // namespace rt
