// What runtime/platform/threads is built on. Every system with threads has a header like this one.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace rt::platform {

class Thread {
 public:
  /// Runs `kBody(argument)`. Gives 0, or an errno.
  template <void (*kBody)(void*)>
  int start(void* argument) {
    const auto run = [](void* given) -> void* {
      kBody(given);
      return nullptr;
    };
    return pthread_create(&handle_, nullptr, run, argument);
  }
  void join() { pthread_join(handle_, nullptr); }

 private:
  pthread_t handle_ = {};
};

/// A number that threads can sleep on until it changes.
class Counter {
 public:
  uint32_t value() const { return value_; }
  void advance() {
    ++value_;
    value_.notify_all();
  }
  void sleep_while(uint32_t seen) { value_.wait(seen); }

 private:
  std::atomic<uint32_t> value_ = 0;
};

inline void yield_cpu() { sched_yield(); }

inline auto process_id() { return getpid(); }

/// How many this process may run on.
inline size_t usable_cpus() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

}  // namespace rt::platform
