#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/budget.h"

namespace rt::text {

/// A string that becomes one id wherever it appears, such as "[MASK]".
struct AddedToken {
  std::string content;
  int64_t id = 0;
  /// It does not match inside a word.
  bool single_word = false;
  /// It swallows the whitespace on that side.
  bool strip_left = false, strip_right = false;
};

/// Plain text, and the added token that follows it.
struct Segment {
  std::string_view text;
  std::optional<int64_t> token;
};

class AddedTokens {
 public:
  void add(const AddedToken& token);
  /// Cuts the text at each token, taking the leftmost and then the longest.
  std::vector<Segment> split(std::string_view text, Budget& budget) const;

 private:
  const AddedToken* longest_prefix_of(std::string_view text, Budget& budget) const;

  std::map<std::string, AddedToken, std::less<>> by_content_;
  std::bitset<256> first_bytes_;
};

}  // namespace rt::text
