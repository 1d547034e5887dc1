// What a session needs, worked out from the file and the options before any memory is at hand.
#pragma once

#include "kernels/kernel_set.h"
#include "rt/session.h"
#include "runtime/core/file.h"

namespace rt {

/// A microcontroller has more time than memory, and prepares each step just before it runs.
#if defined(RT_BARE_METAL)
inline constexpr bool kKeepsSteps = false;
#else
inline constexpr bool kKeepsSteps = true;
#endif

inline constexpr size_t kMaxThreads = 1024;

/// It has room for each graph of the file.
struct SessionPlan {
  const kernels::KernelSet* kernels = nullptr;
  size_t threads = 1;
  /// Whether the session starts threads of its own.
  bool own_threads = false;
  size_t scratch_per_thread = 0;

  /// Offsets from the session's first aligned byte, where its own object lies.
  size_t steps = 0, shapes = 0, places = 0, sizes = 0, dimensions = 0, chosen = 0, pool = 0,
         scratch = 0, arena = 0;
  size_t arena_bytes = 0;
  /// With room to align the start.
  size_t total_bytes = 0;
};

/// Aligned. The CPU need not be able to run the set.
uint64_t scratch_per_thread(std::span<const std::byte> file, const kernels::KernelSet& set,
                            size_t threads);

/// The bytes of all that differs from one target to another.
struct TargetBytes {
  size_t object;
  /// For each node, and for each tensor.
  size_t step, shape, place;
  size_t pool;
  /// For each thread.
  uint64_t scratch;
};

/// Fills in the offsets and sizes for the plan's threads. False if they pass the address space.
bool lay_out(std::span<const std::byte> file, const TargetBytes& bytes, bool keep_inputs,
             SessionPlan& plan);

Result<SessionPlan> plan_session(std::span<const std::byte> file, const ModelOptions& limits,
                                 const SessionOptions& options, size_t object_bytes);

}  // namespace rt
