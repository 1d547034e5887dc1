#include <algorithm>

#include "runtime/platform/platform.h"

// The thread.h of this system.
#include RT_THREAD_HEADER

namespace rt::platform {
namespace {

struct Share {
  void (*job)(void*, size_t);
  void* shared;
  size_t thread;
};

/// Each thread starts the next, so that no list of them needs memory.
void run_and_pass_on(void* argument) {
  const Share& own = *static_cast<Share*>(argument);
  Share next = {own.job, own.shared, own.thread - 1};
  Thread helper;
  const bool started = own.thread > 0 && helper.start<run_and_pass_on>(&next) == 0;
  own.job(own.shared, own.thread);
  if (started) helper.join();
}

}  // namespace

void run_on_threads(size_t most, void (*job)(void*, size_t), void* shared) {
  Share first = {job, shared, most > 1 ? std::min(most, usable_cpus()) - 1 : 0};
  run_and_pass_on(&first);
}

}  // namespace rt::platform
