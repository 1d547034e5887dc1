// Decides which tensors share bytes, how long each lives, and where it lies in the arena.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "converter/ir/graph.h"
#include "converter/writer/arena.h"

namespace rt::converter {

struct MemoryPlan {
  std::vector<Buffer> buffers;
  /// For each value, by id, an index into `buffers`. Meaningless for constants and dead values.
  std::vector<size_t> buffer_of;
  uint64_t arena_bytes = 0;
  uint64_t lower_bound_bytes = 0;
  /// The same buffers where an input lives only until its last use, or none if that saves nothing.
  std::vector<Buffer> tight_buffers;
  uint64_t tight_arena_bytes = 0;

  const Buffer& operator[](Value value) const { return buffers[buffer_of[value.id()]]; }
};

/// Where the states of a file with several graphs lie: at the start of the arena, which no graph
/// may use for anything else.
struct SharedStates {
  std::map<const State*, uint64_t> offsets;
  uint64_t bytes = 0;
};
SharedStates share_states(std::span<const Graph* const> graphs);

/// `nodes` are the graph's, in the order in which they will run.
MemoryPlan plan_memory(const Graph& graph, std::span<const Node* const> nodes,
                       const SharedStates& shared = {});

}  // namespace rt::converter
