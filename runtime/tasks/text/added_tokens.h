#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/aligned_text.h"
#include "runtime/tasks/text/budget.h"

namespace rt::text {

/// A string that becomes one id wherever it appears, such as "[MASK]".
struct AddedToken {
  std::string content;
  int32_t id = 0;
  /// It does not match inside a word.
  bool single_word = false;
  /// It swallows the whitespace on that side.
  bool strip_left = false, strip_right = false;
};

/// Plain text, and the added token that follows it with the whitespace that it swallows.
struct Segment {
  Range plain;
  std::optional<int32_t> token;
  Range token_range;
};

class AddedTokens {
 public:
  /// Whether a token may be taken where the text spells it.
  using Filter = std::function<bool(int32_t id, Range range)>;

  /// It replaces an earlier token of the same content.
  void add(const AddedToken& token);
  /// Cuts the text at each token that is allowed, taking the leftmost and then the longest.
  std::vector<Segment> split(std::string_view text, const Filter& allowed, Budget& budget) const;

 private:
  const AddedToken* longest_prefix_of(std::string_view text, Budget& budget) const;

  std::map<std::string, AddedToken, std::less<>> by_content_;
  std::bitset<256> first_bytes_;
};

}  // namespace rt::text
