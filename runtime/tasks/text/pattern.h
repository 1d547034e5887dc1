#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/tasks/text/aligned_text.h"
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
  /// Each character of a kind is a match of its own.
  static Pattern one_of(bool (*kind)(char32_t));

  /// No word is empty. With `invert`, the delimiters are what does not match.
  std::vector<Range> split(std::string_view text, Delimiter delimiter, bool invert,
                           Budget& budget) const;
  std::string replace(std::string_view text, std::string_view replacement, Budget& budget) const;
  /// A replacement has the origin of the last character that it replaces.
  AlignedText replace(AlignedView text, std::string_view replacement, Budget& budget) const;

 private:
  using Finder = std::function<std::vector<Range>(std::string_view text, Budget&)>;
  struct Part {
    Range range;
    bool matches;
  };

  explicit Pattern(Finder find_all) : find_all_(std::move(find_all)) {}
  /// The matches, and the text around them.
  std::vector<Part> cut(std::string_view text, Budget& budget) const;

  Finder find_all_;
};

}  // namespace rt::text
