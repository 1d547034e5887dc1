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

namespace text {
struct Pipeline;
}

struct EncodeOptions {
  /// Whether to put the model's markers, such as [CLS] and [SEP], around the text.
  bool add_special_tokens = true;
  /// A longer text loses its end. The markers count, and are kept.
  size_t max_tokens = std::numeric_limits<size_t>::max();
};

struct DecodeOptions {
  /// Whether to leave out tokens such as <|im_end|>.
  bool skip_special_tokens = true;
  /// The ids follow others, so the first keeps the space that the start of a text would lose.
  bool continues_text = false;
};

/// Gives the ids that Hugging Face's `tokenizers` gives, except for the rare characters that
/// Unicode added or reclassified lately, where its tables differ from utf8proc's and PCRE2's.
/// Copies are cheap, and any number of threads may share one.
class Tokenizer {
 public:
  /// Reads the text of a tokenizer.json, such as Model::metadata("tokenizer.json"). It takes
  /// WordPiece, byte-level BPE and SentencePiece's BPE, and refuses other components by name.
  /// The file's padding and truncation are not applied: lengths are the caller's choice.
  static Result<Tokenizer> from_json(std::string_view json);

  /// The text must be UTF-8. Time and memory are bounded in proportion to its length: a tokenizer
  /// that would take more gives an error.
  Result<std::vector<int64_t>> encode(std::string_view utf8,
                                      const EncodeOptions& options = {}) const;
  /// Gives UTF-8, with U+FFFD for bytes that form no character. An id without a token is skipped.
  Result<std::string> decode(std::span<const int64_t> ids, const DecodeOptions& options = {}) const;
  /// The id of a token, as the vocabulary spells it.
  std::optional<int64_t> find(std::string_view token) const;

 private:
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
