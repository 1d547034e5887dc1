#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/vocabulary.h"
#include "runtime/tasks/text/word_model.h"

namespace rt::text {

/// SentencePiece's unigram model: covers a word with the pieces whose scores have the highest sum,
/// by the Viterbi algorithm.
struct Unigram {
  std::shared_ptr<const Vocabulary> vocabulary;
  /// Log probabilities, by id.
  std::vector<double> scores;
  /// Stands for a run of characters that are no pieces. Without it, such a character is an error.
  std::optional<int32_t> unknown_id;
  double unknown_score = 0;
  /// Such a run is first tried as tokens such as "<0xE2>".
  bool byte_fallback = false;

  /// A WordModel.
  void operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                  Budget& budget) const;
};

}  // namespace rt::text
