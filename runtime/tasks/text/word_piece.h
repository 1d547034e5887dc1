#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/vocabulary.h"
#include "runtime/tasks/text/word_model.h"

namespace rt::text {

/// Covers a word, from the left, with the longest pieces that the vocabulary has.
struct WordPiece {
  std::shared_ptr<const Vocabulary> vocabulary;
  /// Marks the pieces that continue a word.
  std::string prefix;
  /// Stands for a whole word that is too long or cannot be covered.
  int32_t unknown_id = 0;
  size_t max_characters = 0;

  /// A WordModel.
  void operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                  Budget& budget) const;
};

}  // namespace rt::text
