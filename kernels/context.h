// What a driver may use besides its operands: one kernel set, threads, and scratch.
#pragma once

#include <cstddef>

#include "kernels/alarm.h"
#include "kernels/inline.h"

namespace rt::kernels {

struct KernelSet;

inline constexpr size_t kScratchAlignment = 64;

struct Context {
  using Task = void (*)(const void* argument, size_t index, size_t thread);

  const KernelSet* kernels = nullptr;
  size_t threads = 1;
  /// Runs tasks on `pool`; needed only when there is more than one thread.
  void (*dispatch)(void* pool, size_t count, Task task, const void* argument) = nullptr;
  void* pool = nullptr;
  /// Thread t owns the bytes from `scratch + t * scratch_stride`. Both are multiples of
  /// kScratchAlignment.
  std::byte* scratch = nullptr;
  size_t scratch_stride = 0;
  /// Raised when a NaN or an infinity is quantized with a fixed scale, where no uint8 can show it.
  Alarm non_finite;

  /// Calls `body(index, scratch)` for each index below `count`, where `scratch` belongs to the
  /// thread that makes the call. A thread tends to get neighbouring indices.
  template <class Body>
  void parallel_for(size_t count, const Body& body) const {
    const auto task = [&](size_t index, size_t thread) {
      body(index, scratch + thread * scratch_stride);
    };
    run(
        count,
        [](const void* argument, size_t index, size_t thread) {
          (*static_cast<decltype(&task)>(argument))(index, thread);
        },
        &task);
  }

  /// Splits `count` items into ranges of at least `grain` items, as few as keep the threads busy,
  /// and calls `body(begin, end, scratch)` for each.
  template <class Body>
  void parallel_ranges(size_t count, size_t grain, const Body& body) const {
    const size_t length = range_length(count, grain);
    parallel_for(divide_up(count, length), [&](size_t index, std::byte* own) {
      const size_t begin = index * length;
      body(begin, count - begin < length ? count : begin + length, own);
    });
  }

 private:
  void run(size_t count, Task task, const void* argument) const;
  size_t range_length(size_t count, size_t grain) const;
};

}  // namespace rt::kernels
