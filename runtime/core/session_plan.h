// What a session needs, worked out from the file and the options before any memory is at hand.
#pragma once

#include "kernels/kernel_set.h"
#include "rt/session.h"
#include "runtime/core/file.h"

namespace rt {

struct SessionPlan {
  const kernels::KernelSet* kernels = nullptr;
  size_t threads = 1;
  /// Whether the session starts threads of its own.
  bool own_threads = false;
  size_t scratch_per_thread = 0;

  /// Offsets from the session's first aligned byte, where its own object lies.
  size_t shapes = 0, places = 0, sizes = 0, dimensions = 0, chosen = 0, pool = 0, scratch = 0,
         arena = 0;
  /// With room to align the start.
  size_t total_bytes = 0;
};

/// Aligned. The CPU need not be able to run the set.
uint64_t scratch_per_thread(const File& file, const kernels::KernelSet& set, size_t threads);

Result<SessionPlan> plan_session(const File& file, const ModelOptions& limits,
                                 const SessionOptions& options, size_t object_bytes);

}  // namespace rt
