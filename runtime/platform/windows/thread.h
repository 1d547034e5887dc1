// posix/thread.h has the contracts.
#pragma once

#include <process.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "runtime/platform/windows/system.h"

namespace rt::platform {

class Thread {
 public:
  template <void (*kBody)(void*)>
  int start(void* argument) {
    const auto run = [](void* given) -> unsigned {
      kBody(given);
      return 0;
    };
    handle_ = reinterpret_cast<HANDLE>(_beginthreadex(nullptr, 0, run, argument, 0, nullptr));
    return handle_ != nullptr ? 0 : EAGAIN;
  }
  void join() {
    WaitForSingleObject(handle_, INFINITE);
    CloseHandle(handle_);
  }

 private:
  HANDLE handle_ = nullptr;
};

/// MinGW's std::atomic::wait() would go through its emulation of POSIX threads.
class Counter {
 public:
  uint32_t value() const { return value_; }
  void advance() {
    AcquireSRWLockExclusive(&lock_);
    ++value_;
    ReleaseSRWLockExclusive(&lock_);
    WakeAllConditionVariable(&changed_);
  }
  void sleep_while(uint32_t seen) {
    AcquireSRWLockExclusive(&lock_);
    while (value_ == seen) SleepConditionVariableSRW(&changed_, &lock_, INFINITE, 0);
    ReleaseSRWLockExclusive(&lock_);
  }

 private:
  std::atomic<uint32_t> value_ = 0;
  SRWLOCK lock_ = {};
  CONDITION_VARIABLE changed_ = {};
};

inline void yield_cpu() { SwitchToThread(); }

inline auto process_id() { return GetCurrentProcessId(); }

inline size_t usable_cpus() {
  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  // The mask is empty for a process that has threads in several processor groups.
  return allowed != 0 ? std::popcount(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

}  // namespace rt::platform
