#include <algorithm>
#include <string>
#include <utility>

#include "rt/text.h"
#include "runtime/text/pipeline.h"
#include "runtime/text/unicode.h"

namespace rt {
namespace {

std::vector<int64_t> encode_text(const text::Pipeline& pipeline, std::string_view utf8) {
  std::vector<int64_t> ids;
  for (const text::Segment& raw : pipeline.raw_tokens.split(utf8)) {
    const std::string normalized = pipeline.normalize(raw.text);
    for (const text::Segment& segment : pipeline.normalized_tokens.split(normalized)) {
      for (const std::string& word : pipeline.split_words(segment.text)) {
        pipeline.encode_word(word, ids);
      }
      if (segment.token) ids.push_back(*segment.token);
    }
    if (raw.token) ids.push_back(*raw.token);
  }
  return ids;
}

}  // namespace

Result<Tokenizer> Tokenizer::from_json(std::string_view json) {
  Result<text::Pipeline> pipeline = text::read_pipeline(json);
  if (!pipeline.ok()) return pipeline.status();
  Tokenizer tokenizer;
  tokenizer.pipeline_ = std::make_shared<text::Pipeline>(std::move(*pipeline));
  return tokenizer;
}

Result<std::vector<int64_t>> Tokenizer::encode(std::string_view utf8,
                                               const EncodeOptions& options) const {
  if (const auto offset = text::find_invalid_utf8(utf8)) {
    return Status(Code::InvalidArgument,
                  "the text is not UTF-8 at byte " + std::to_string(*offset) + "; convert it");
  }
  const text::Markers markers = options.add_special_tokens ? pipeline_->markers : text::Markers();
  const size_t reserved = markers.before.size() + markers.after.size();
  if (options.max_tokens < reserved) {
    return Status(Code::InvalidArgument, "max_tokens must be at least " + std::to_string(reserved) +
                                             ", to hold the special tokens");
  }
  std::vector<int64_t> ids = encode_text(*pipeline_, utf8);
  ids.resize(std::min(ids.size(), options.max_tokens - reserved));
  ids.insert(ids.begin(), markers.before.begin(), markers.before.end());
  ids.insert(ids.end(), markers.after.begin(), markers.after.end());
  return ids;
}

}  // namespace rt
