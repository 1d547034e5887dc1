#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/tasks/text/vocabulary.h"
#include "runtime/tasks/text/word_model.h"

namespace rt::text {

/// Byte-pair encoding: starts from a word's characters, and merges the pair of neighbours that has
/// the lowest rank until none is left.
struct Bpe {
  struct Merge {
    size_t rank;
    int32_t id;
  };

  std::shared_ptr<const Vocabulary> vocabulary;
  /// These mark the characters that continue a word, and the one that ends it.
  std::string prefix, suffix;
  /// Stands for a character that the vocabulary lacks. Without it, the character is dropped.
  std::optional<int32_t> unknown_id;
  /// A run of unknown characters gives one id.
  bool fuse_unknown = false;
  /// An unknown character is first tried as tokens such as "<0xE2>".
  bool byte_fallback = false;
  /// A word that the vocabulary has is one token, even if no merges lead to it.
  bool ignore_merges = false;
  /// By both ids of a pair.
  std::unordered_map<uint64_t, Merge> merges;

  /// Throws std::runtime_error if the vocabulary lacks either token or their result.
  void add_merge(std::string_view left, std::string_view right, size_t rank);
  /// A WordModel, in n log n time. A banned character stays if there is no other way to spell it.
  void operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                  Budget& budget) const;
};

}  // namespace rt::text
