#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rt/status.h"
#include "runtime/tasks/text/added_tokens.h"
#include "runtime/tasks/text/aligned_text.h"
#include "runtime/tasks/text/budget.h"
#include "runtime/tasks/text/layout.h"
#include "runtime/tasks/text/vocabulary.h"
#include "runtime/tasks/text/word_model.h"

namespace rt::text {

using Normalizer = std::function<AlignedText(AlignedView text, Budget&)>;
/// Adds the words of a text that is not empty.
using PreTokenizer = std::function<void(AlignedView text, Words& words, Budget&)>;
/// The bytes that a token stands for, which need not be whole characters.
using Decoder = std::function<std::string(std::string_view token, bool first, Budget&)>;

/// The stages of a tokenizer, in the order that text passes through them. A new kind of stage is a
/// function, and a case in read_stages.cpp or read_pipeline.cpp. It is charged for the text that it
/// gives, and must itself charge for any work that is not in proportion to that or to its input.
struct Pipeline {
  AddedTokens raw_tokens;
  Normalizer normalize;
  AddedTokens normalized_tokens;
  std::function<Words(AlignedView text, Budget&)> split_words;
  WordModel encode_word;
  Layout layout;

  std::shared_ptr<const Vocabulary> vocabulary;
  Vocabulary added_vocabulary;
  /// The added tokens that the normalizer changes, as it leaves them. They decode from that.
  std::unordered_map<int64_t, std::string> changed_tokens;
  IdSet special_ids;
  /// A tokenizer whose decoder is not supported still encodes.
  Result<Decoder> decode = Decoder();
};

/// From the text of a tokenizer.json.
Result<Pipeline> read_pipeline(std::string_view json);

}  // namespace rt::text
