#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/status.h"
#include "runtime/text/added_tokens.h"

namespace rt::text {

using Normalizer = std::function<std::string(std::string_view text)>;
using PreTokenizer = std::function<std::vector<std::string>(std::string_view text)>;
/// Appends the ids of one word.
using WordModel = std::function<void(std::string_view word, std::vector<int64_t>& ids)>;

/// The ids that go before and after a text.
struct Markers {
  std::vector<int64_t> before, after;
};

/// The stages of a tokenizer, in the order that text passes through them. A new kind of stage is a
/// function, and a case in read_pipeline.cpp.
struct Pipeline {
  AddedTokens raw_tokens;
  Normalizer normalize;
  AddedTokens normalized_tokens;
  PreTokenizer split_words;
  WordModel encode_word;
  Markers markers;
};

/// From the text of a tokenizer.json.
Result<Pipeline> read_pipeline(std::string_view json);

}  // namespace rt::text
