#include "runtime/tasks/text/stop_strings.h"

#include <algorithm>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {

Status StopStrings::check(std::span<const std::string> stops) {
  for (const std::string& stop : stops) {
    RT_REQUIRE(!stop.empty(), "a stop string is empty; give at least one character");
    RT_REQUIRE(!find_invalid_utf8(stop), "a stop string is not UTF-8; give whole characters");
  }
  return {};
}

std::string StopStrings::push(std::string_view piece) {
  held_ += piece;
  size_t first = std::string::npos;
  for (const std::string& stop : stops_) first = std::min(first, held_.find(stop));
  found_ = first != std::string::npos;
  if (found_) return finish().substr(0, first);

  const auto may_start_at = [&](size_t offset) {
    const std::string_view rest = std::string_view(held_).substr(offset);
    return std::ranges::any_of(stops_, [&](const auto& stop) { return stop.starts_with(rest); });
  };
  size_t safe = 0;
  while (safe < held_.size() && !may_start_at(safe)) ++safe;
  std::string passed = held_.substr(0, safe);
  held_.erase(0, safe);
  return passed;
}

}  // namespace rt::text
