#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rt::text {

/// Covers a word, from the left, with the longest pieces that the vocabulary has.
struct WordPiece {
  std::unordered_map<std::string, int64_t> vocabulary;
  /// Marks the pieces that continue a word.
  std::string prefix;
  /// Stands for a whole word that is too long or cannot be covered.
  int64_t unknown_id = 0;
  size_t max_characters = 0;

  /// Appends the word's ids.
  void operator()(std::string_view word, std::vector<int64_t>& ids) const;
};

}  // namespace rt::text
