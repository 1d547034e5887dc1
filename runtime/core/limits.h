// What a run costs, and the limits that a caller sets on that.
#pragma once

#include "rt/model.h"
#include "runtime/core/step.h"

namespace rt {

/// Of the nodes from `first` up to, but without, `end`, at the frame's shapes; see Model::work().
/// The last range includes the ports and states.
Size work_of(const RunFrame& frame, size_t first, size_t end);

Status check_work(Size work, const ModelOptions& options);
Status check_memory(uint64_t bytes, const ModelOptions& options);

}  // namespace rt
