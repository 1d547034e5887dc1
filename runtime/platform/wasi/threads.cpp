// WASI has no threads. The results do not depend on their number, so a caller that asks for several
// gets one.
#include <new>

#include "runtime/platform/platform.h"

namespace rt::platform {
namespace {

class OneThread final : public ThreadPool {
 public:
  size_t threads() const override { return 1; }

  void parallel_for(size_t count, Task task, const void* argument) override {
    for (size_t index = 0; index < count; ++index) task(argument, index, 0);
  }
};

}  // namespace

void run_on_threads(size_t /*most*/, void (*job)(void*, size_t), void* shared) { job(shared, 0); }

size_t thread_pool_bytes(size_t /*threads*/) { return sizeof(OneThread); }

Result<ThreadPool*> start_thread_pool(void* memory, size_t /*threads*/) {
  return new (memory) OneThread;
}

void stop_thread_pool(ThreadPool* /*pool*/) {}

}  // namespace rt::platform
