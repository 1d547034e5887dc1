// Measures the memory that a model costs beyond its mapped file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

namespace rt::tool {

/// Follows the process's private memory: the resident pages that no file backs.
class MemoryMeter {
 public:
  /// Since this was made. Nothing where the system does not tell.
  std::optional<int64_t> grown_bytes() const {
    const std::optional<int64_t> now = private_bytes();
    if (!now || !start_) return std::nullopt;
    return std::max<int64_t>(*now - *start_, 0);
  }

 private:
  static std::optional<int64_t> private_bytes() {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;) {
      int64_t kibibytes = 0;
      if (word == "RssAnon:" && status >> kibibytes) return 1024 * kibibytes;
    }
    return std::nullopt;
  }

  std::optional<int64_t> start_ = private_bytes();
};

}  // namespace rt::tool
