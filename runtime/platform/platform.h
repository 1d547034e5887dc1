// All that the runtime asks of an operating system. Each folder here implements it.
#pragma once

#include <cstddef>
#include <span>

#include "rt/session.h"
#include "rt/status.h"

namespace rt::platform {

/// Read-only.
Result<std::span<const std::byte>> map_file(const char* path);
void unmap_file(std::span<const std::byte> bytes);

/// Null on failure.
void* allocate(size_t bytes);
void release(void* memory);

/// Calls `job` at once on this thread and on new ones, as many as the system has CPUs for and lets
/// start, but on `most` in all. Each call gets its own `thread` below `most`. Waits for them all.
void run_on_threads(size_t most, void (*job)(void* shared, size_t thread), void* shared);

size_t thread_pool_bytes(size_t threads);
/// On no system does that take more for the pool itself, or for each thread. A desktop reserves
/// this much when it works out the memory for another system.
inline constexpr size_t kMostPoolBytes = 512, kMostWorkerBytes = 64;
/// Makes a pool in `memory`, which has thread_pool_bytes() and is aligned to 64. The thread that
/// calls parallel_for() counts as one of the `threads`.
Result<ThreadPool*> start_thread_pool(void* memory, size_t threads);
void stop_thread_pool(ThreadPool* pool);

}  // namespace rt::platform
