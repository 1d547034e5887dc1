#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "rt/status.h"

namespace rt::text {

/// Passes a text on as it comes, up to the first stop string, and never any part of that.
class StopStrings {
 public:
  static Status check(std::span<const std::string> stops);

  /// The strings must have passed check(), and must outlive this.
  explicit StopStrings(std::span<const std::string> stops) : stops_(stops) {}

  /// Takes whole characters, and gives those that can no longer belong to a stop string. It must
  /// not be called once one is found.
  std::string push(std::string_view piece);
  bool found() const { return found_; }
  /// At the end of the text: what was held back, since it might have begun a stop string.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  std::span<const std::string> stops_;
  std::string held_;
  bool found_ = false;
};

}  // namespace rt::text
