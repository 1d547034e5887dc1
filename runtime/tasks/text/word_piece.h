#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/budget.h"
#include "runtime/tasks/text/vocabulary.h"

namespace rt::text {

/// Covers a word, from the left, with the longest pieces that the vocabulary has.
struct WordPiece {
  std::shared_ptr<const Vocabulary> vocabulary;
  /// Marks the pieces that continue a word.
  std::string prefix;
  /// Stands for a whole word that is too long or cannot be covered.
  int64_t unknown_id = 0;
  size_t max_characters = 0;

  /// Appends the word's ids.
  void operator()(std::string_view word, std::vector<int64_t>& ids, Budget& budget) const;
};

}  // namespace rt::text
