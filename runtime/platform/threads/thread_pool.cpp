// Each thread starts on its own share of the tasks, so that it finds in its cache what it wrote for
// the operator before, and then takes from the far end of the others' shares. The caller waits only
// for tasks that have begun, never for a thread to wake. Threads spin for a moment after their last
// task, which bridges the gap between operators, and then sleep.
//
// A child of fork() has none of the threads. There the caller finds every share untouched, and so
// does all the tasks itself.
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <optional>

#include "runtime/core/base/error.h"
#include "runtime/platform/platform.h"

// The thread.h of this system.
#include RT_THREAD_HEADER

namespace rt::platform {
namespace {

constexpr size_t kCacheLine = 64;
constexpr std::chrono::microseconds kSpinTime(500);

/// Spins until `done()`, for at most kSpinTime. Tells whether it came true.
template <class Done>
bool spin(const Done& done) {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
      asm volatile("yield");
#endif
    }
    // With more threads than cores, the one that is awaited may need this core.
    yield_cpu();
    const auto now = std::chrono::steady_clock::now();
    if (!deadline) deadline = now + kSpinTime;
    if (now > *deadline) return false;
  }
}

class Pool;

struct alignas(kCacheLine) Worker {
  /// Takes one task from the front of this worker's share, or from the back.
  std::optional<uint32_t> claim(bool front) {
    uint64_t seen = share.load(std::memory_order_relaxed);
    while (true) {
      const auto begin = static_cast<uint32_t>(seen);
      const auto end = static_cast<uint32_t>(seen >> 32);
      if (begin == end) return std::nullopt;
      if (share.compare_exchange_weak(seen, front ? seen + 1 : seen - (uint64_t{1} << 32),
                                      std::memory_order_acquire, std::memory_order_relaxed)) {
        return front ? begin : end - 1;
      }
    }
  }

  /// The tasks left: the first in the low half, and the end in the high half.
  std::atomic<uint64_t> share = 0;
  Pool* pool = nullptr;
  size_t index = 0;
  Thread thread;
};

/// Its workers lie directly behind it.
class alignas(kCacheLine) Pool final : public ThreadPool {
 public:
  explicit Pool(size_t threads)
      : workers_(reinterpret_cast<Worker*>(reinterpret_cast<std::byte*>(this) + sizeof(Pool)),
                 threads) {
    for (size_t i = 0; i < threads; ++i) new (&workers_[i]) Worker{.pool = this, .index = i};
  }

  Status start() {
    for (; started_ < workers_.size(); ++started_) {
      Worker& worker = workers_[started_];
      if (const int failure = worker.thread.start<serve>(&worker)) {
        stop();
        return error(Code::System, "cannot start {} threads: {}; ask for fewer",
                     {workers_.size(), std::strerror(failure)});
      }
    }
    return {};
  }

  void stop() {
    if (process_id() != process_) return;
    stopping_ = true;
    round_.advance();
    for (size_t i = 1; i < started_; ++i) workers_[i].thread.join();
  }

  size_t threads() const override { return workers_.size(); }

  void parallel_for(size_t count, Task task, const void* argument) override {
    task_ = task;
    argument_ = argument;
    for (first_ = 0; first_ < count;) {
      const uint64_t batch = std::min<uint64_t>(count - first_, UINT32_MAX);
      unfinished_.store(static_cast<uint32_t>(batch), std::memory_order_relaxed);
      for (Worker& worker : workers_) {
        const uint64_t begin = batch * worker.index / threads();
        const uint64_t end = batch * (worker.index + 1) / threads();
        worker.share.store(end << 32 | begin, std::memory_order_release);
      }
      round_.advance();
      work(0);
      while (!spin([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
      }
      first_ += static_cast<size_t>(batch);
    }
  }

 private:
  /// A claimed task keeps its parallel_for() from returning, so task_ is safe to read after a
  /// claim.
  void work(size_t self) {
    uint32_t done = 0;
    for (size_t i = 0; i < threads(); ++i) {
      Worker& owner = workers_[(self + i) % threads()];
      for (; const std::optional<uint32_t> index = owner.claim(i == 0); ++done) {
        task_(argument_, first_ + *index, self);
      }
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  static void serve(void* argument) {
    const Worker& worker = *static_cast<Worker*>(argument);
    Pool& pool = *worker.pool;
    for (uint32_t seen = pool.round_.value(); !pool.stopping_; seen = pool.round_.value()) {
      pool.work(worker.index);
      if (!spin([&] { return pool.round_.value() != seen; })) pool.round_.sleep_while(seen);
    }
  }

  std::span<Worker> workers_;
  /// Worker 0 is the caller.
  size_t started_ = 1;
  /// Where the threads live.
  decltype(process_id()) process_ = process_id();
  Task task_ = nullptr;
  const void* argument_ = nullptr;
  size_t first_ = 0;
  Counter round_;
  std::atomic<bool> stopping_ = false;
  alignas(kCacheLine) std::atomic<uint32_t> unfinished_ = 0;
};

}  // namespace

static_assert(sizeof(Pool) <= kMostPoolBytes && sizeof(Worker) <= kMostWorkerBytes);
size_t thread_pool_bytes(size_t threads) { return sizeof(Pool) + threads * sizeof(Worker); }

Result<ThreadPool*> start_thread_pool(void* memory, size_t threads) {
  auto* pool = new (memory) Pool(threads);
  RT_TRY(pool->start());
  return pool;
}

void stop_thread_pool(ThreadPool* pool) { static_cast<Pool*>(pool)->stop(); }

}  // namespace rt::platform
