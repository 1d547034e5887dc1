#pragma once

#include <cstddef>

namespace rt::platform {

/// On no system does thread_pool_bytes() take more for the pool itself, or for each thread. A
/// desktop reserves this much when it works out the memory for another system.
inline constexpr size_t kMostPoolBytes = 512, kMostWorkerBytes = 64;

}  // namespace rt::platform
