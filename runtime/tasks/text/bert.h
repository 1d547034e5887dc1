// How BERT prepares text for WordPiece.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rt::text {

struct BertNormalizer {
  /// Drops control characters, and turns all whitespace into spaces.
  bool clean = true;
  /// Makes each Chinese character a word.
  bool separate_ideographs = true;
  bool remove_accents = true;
  bool to_lowercase = true;

  std::string operator()(std::string_view text) const;
};

/// Splits at whitespace, and makes each punctuation mark a word.
std::vector<std::string> split_bert_words(std::string_view text);

}  // namespace rt::text
