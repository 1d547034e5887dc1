#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/budget.h"

namespace rt::text {

/// What becomes of the matches when a text is split at them.
enum class Delimiter : uint8_t {
  Removed,
  Isolated,
  MergedWithPrevious,
  MergedWithNext,
  Contiguous
};

/// Something to look for in valid UTF-8. Failures throw std::runtime_error.
class Pattern {
 public:
  static Pattern literal(std::string_view text);
  static Pattern regex(std::string_view expression);

  /// No word is empty. With `invert`, the delimiters are what does not match.
  std::vector<std::string> split(std::string_view text, Delimiter delimiter, bool invert,
                                 Budget& budget) const;
  std::string replace(std::string_view text, std::string_view replacement, Budget& budget) const;

 private:
  struct Piece {
    std::string_view text;
    bool matches;
  };

  Pattern(std::string_view source, uint32_t options);
  /// The matches, and the text around them.
  std::vector<Piece> cut(std::string_view text, Budget& budget) const;

  std::shared_ptr<void> code_;
};

}  // namespace rt::text
