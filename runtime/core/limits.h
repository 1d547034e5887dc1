// What a run costs, and the limits that a caller sets on that.
#pragma once

#include "rt/model.h"
#include "runtime/core/step.h"

namespace rt {

/// Adds to `work` that of the nodes from `first` up to, but without, `end`, at the frame's shapes;
/// see Model::work(). The range that reaches the last node includes the ports and states.
void add_work(const RunFrame& frame, size_t first, size_t end, uint64_t& work);

/// A limit of 0 is none.
Status check_limit(uint64_t need, uint64_t limit, const char* unit);
inline Status check_work(uint64_t work, const ModelOptions& options) {
  return check_limit(work, options.max_work, "steps of work");
}
inline Status check_memory(uint64_t bytes, const ModelOptions& options) {
  return check_limit(bytes, options.max_memory_bytes, "bytes of memory");
}

}  // namespace rt
