// Makes segments of the tokens that Whisper gives for a window.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace rt::audio {

/// Times are in steps from the start of the window.
struct TokenSegment {
  std::span<const size_t> tokens;
  size_t start = 0;
  /// None if it lasts to the end of the window.
  std::optional<size_t> end;
};

struct Division {
  std::vector<TokenSegment> segments;
  /// Where the next window starts, if the last segment is unfinished and is left to it.
  std::optional<size_t> resume;
};

/// Cuts between each two timestamps that follow one another.
Division divide(std::span<const size_t> tokens, size_t first_timestamp);

/// If the tokens end in a phrase that stands at least three times in a row, how many of them follow
/// its first time. All timestamps count as the same.
size_t count_echoes(std::span<const size_t> tokens, size_t first_timestamp);

}  // namespace rt::audio
