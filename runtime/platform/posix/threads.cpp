#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/platform/platform.h"

namespace rt::platform {
namespace {

size_t usable_cpus() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

struct Share {
  void (*job)(void*, size_t);
  void* shared;
  size_t thread;
};

/// Each thread starts the next, so that no list of them needs memory.
void* run_and_pass_on(void* argument) {
  const Share& own = *static_cast<Share*>(argument);
  Share next = {own.job, own.shared, own.thread - 1};
  pthread_t helper = {};
  const bool started =
      own.thread > 0 && pthread_create(&helper, nullptr, run_and_pass_on, &next) == 0;
  own.job(own.shared, own.thread);
  if (started) pthread_join(helper, nullptr);
  return nullptr;
}

}  // namespace

void run_on_threads(size_t most, void (*job)(void*, size_t), void* shared) {
  Share first = {job, shared, most > 1 ? std::min(most, usable_cpus()) - 1 : 0};
  run_and_pass_on(&first);
}

}  // namespace rt::platform
