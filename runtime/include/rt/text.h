// Turns text into a model's token ids. This is the optional library rt::text, which uses the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>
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

/// Gives the ids that Hugging Face's `tokenizers` gives, except for the rare marks, format
/// characters and punctuation that Unicode added or reclassified after version 8, where its tables
/// and utf8proc's differ. Copies are cheap, and any number of threads may share one.
class Tokenizer {
 public:
  /// Reads the text of a tokenizer.json, such as Model::metadata("tokenizer.json"). It takes
  /// WordPiece with BERT's normalizer and pre-tokenizer, and refuses other components by name.
  /// The file's padding and truncation are not applied: lengths are the caller's choice.
  static Result<Tokenizer> from_json(std::string_view json);

  /// The text must be UTF-8.
  Result<std::vector<int64_t>> encode(std::string_view utf8,
                                      const EncodeOptions& options = {}) const;

 private:
  Tokenizer() = default;

  std::shared_ptr<const text::Pipeline> pipeline_;
};

}  // namespace rt
