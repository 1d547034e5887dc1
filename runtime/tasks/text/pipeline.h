#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "rt/status.h"
#include "runtime/tasks/text/added_tokens.h"
#include "runtime/tasks/text/budget.h"
#include "runtime/tasks/text/vocabulary.h"

namespace rt::text {

using Normalizer = std::function<std::string(std::string_view text, Budget&)>;
/// `first` says that nothing comes before the text.
using PreTokenizer =
    std::function<std::vector<std::string>(std::string_view text, bool first, Budget&)>;
/// Appends the ids of one word.
using WordModel = std::function<void(std::string_view word, std::vector<int64_t>& ids, Budget&)>;
/// The bytes that a token stands for, which need not be whole characters.
using Decoder = std::function<std::string(std::string_view token, bool first, Budget&)>;

/// The ids that go before and after a text.
struct Markers {
  std::vector<int64_t> before, after;
};

/// The stages of a tokenizer, in the order that text passes through them. A new kind of stage is a
/// function, and a case in read_stages.cpp or read_pipeline.cpp. It is charged for the text that it
/// gives, and must itself charge for any work that is not in proportion to that or to its input.
struct Pipeline {
  AddedTokens raw_tokens;
  Normalizer normalize;
  AddedTokens normalized_tokens;
  PreTokenizer split_words;
  WordModel encode_word;
  Markers markers;

  std::shared_ptr<const Vocabulary> vocabulary;
  Vocabulary added_vocabulary;
  std::unordered_set<int64_t> special_ids;
  /// A tokenizer whose decoder is not supported still encodes.
  Result<Decoder> decode = Decoder();
};

/// From the text of a tokenizer.json.
Result<Pipeline> read_pipeline(std::string_view json);

}  // namespace rt::text
