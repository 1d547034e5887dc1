// Turns text into a model's token ids and back. This is the optional library rt::text, which uses
// the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rt/status.h"

namespace rt {

class Model;

namespace text {
struct Pipeline;
}

/// Which text of a pair loses tokens when the two are too long.
enum class Truncation : uint8_t { LongestFirst, OnlyFirst, OnlySecond };

struct EncodeOptions {
  /// Whether to put the model's markers, such as [CLS] and [SEP], around the text.
  bool add_special_tokens = true;
  /// A longer text loses its end, or its start if the tokenizer truncates on the left. The markers
  /// count, and are kept.
  size_t max_tokens = std::numeric_limits<size_t>::max();
  /// Whether a special token that the text spells, such as [MASK] or <|im_end|>, becomes that
  /// token. By default it is ordinary characters. Set this only for text that your program wrote.
  bool parse_special_tokens = false;
  Truncation truncation = Truncation::LongestFirst;
};

/// Where a token comes from.
struct TokenSource {
  /// 0 for the first text, 1 for the second, and -1 for a marker, whose other fields are 0.
  int32_t text = -1;
  /// Counts the words of that text, as the tokenizer splits it.
  size_t word = 0;
  /// The bytes of that text. They are whole characters, so neighbouring tokens may share them.
  size_t begin = 0, end = 0;
};

/// The three lists have an entry for each token.
struct Encoding {
  std::vector<int64_t> ids;
  /// What a model takes as token_type_ids.
  std::vector<int64_t> segment_ids;
  std::vector<TokenSource> sources;
  /// How many tokens were cut off to meet max_tokens.
  size_t truncated = 0;
};

struct DecodeOptions {
  /// Whether to leave out tokens such as <|im_end|>.
  bool skip_special_tokens = true;
  /// The ids follow others, so the first keeps the space that the start of a text would lose.
  bool continues_text = false;
};

/// Gives the ids that Hugging Face's `tokenizers` gives, except for the rare characters that
/// Unicode added or reclassified lately, where its tables differ from utf8proc's and Oniguruma's.
/// Copies are cheap, and any number of threads may share one.
class Tokenizer {
 public:
  /// Reads the text of a tokenizer.json, such as Model::metadata("tokenizer.json"). It takes
  /// WordPiece, BPE, Unigram and WordLevel, and refuses unknown components by name.
  /// The file's padding and maximum length are not applied: lengths are the caller's choice.
  static Result<Tokenizer> from_json(std::string_view json);
  /// The tokenizer that a model holds. It does not refer to the model afterwards.
  static Result<Tokenizer> from_model(const Model& model);

  /// The text must be UTF-8. Time and memory are bounded in proportion to its length: a tokenizer
  /// that would take more gives an error.
  Result<std::vector<int64_t>> encode(std::string_view utf8,
                                      const EncodeOptions& options = {}) const;
  /// As encode(), with each token's segment id and its place in the text.
  Result<Encoding> tokenize(std::string_view utf8, const EncodeOptions& options = {}) const;
  /// The same for two texts that a model reads together, such as a query and a document.
  Result<Encoding> tokenize_pair(std::string_view first, std::string_view second,
                                 const EncodeOptions& options = {}) const;
  /// Gives UTF-8, with U+FFFD for bytes that form no character. An id without a token is skipped.
  Result<std::string> decode(std::span<const int64_t> ids, const DecodeOptions& options = {}) const;
  /// The id of a token, as the vocabulary spells it.
  std::optional<int64_t> find(std::string_view token) const;

 private:
  friend class ChatFormat;
  friend class TextStream;
  Tokenizer() = default;

  std::shared_ptr<const text::Pipeline> pipeline_;
};

/// Decodes ids as they come. The pieces add up to what Tokenizer::decode() gives.
class TextStream {
 public:
  explicit TextStream(Tokenizer tokenizer, const DecodeOptions& options = {})
      : tokenizer_(std::move(tokenizer)), options_(options) {}

  /// The characters that this id completes, which may be none. It never gives part of one.
  Result<std::string> push(int64_t id);
  /// U+FFFD if the ids ended inside a character, and otherwise nothing.
  std::string finish();

 private:
  Tokenizer tokenizer_;
  DecodeOptions options_;
  std::string pending_;
};

}  // namespace rt
