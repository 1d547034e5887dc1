// Measures the memory that a model costs beyond its mapped file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "runtime/platform/process.h"

namespace rt::tool {

/// Follows the process's private memory: the pages that no file backs.
class MemoryMeter {
 public:
  /// Since this was made. Nothing where the system does not tell.
  std::optional<int64_t> grown_bytes() const {
    const std::optional<int64_t> now = platform::private_memory_bytes();
    if (!now || !start_) return std::nullopt;
    return std::max<int64_t>(*now - *start_, 0);
  }

 private:
  std::optional<int64_t> start_ = platform::private_memory_bytes();
};

}  // namespace rt::tool
