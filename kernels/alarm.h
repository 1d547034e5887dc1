#pragma once

#include "kernels/inline.h"

namespace rt::kernels {

/// Lets any task tell the caller of a driver that something happened. The caller reads its flag
/// after the driver has returned. Without a flag, nobody is told.
struct Alarm {
  bool* flag = nullptr;

  /// A kernel set may share no function with other code, which rules out std::atomic.
  RT_INLINE void raise() const {
    if (flag != nullptr) __atomic_store_n(flag, true, __ATOMIC_RELAXED);
  }
};

}  // namespace rt::kernels
