#include <algorithm>
#include <stdexcept>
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
      for (const std::string& word : pipeline.split_words(segment.text, ids.empty())) {
        pipeline.encode_word(word, ids);
      }
      if (segment.token) ids.push_back(*segment.token);
    }
    if (raw.token) ids.push_back(*raw.token);
  }
  return ids;
}

Status pattern_failure(const std::runtime_error& error) {
  return {Code::InvalidArgument,
          std::string("the tokenizer fails on this text; try a shorter one: ") + error.what()};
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
  std::vector<int64_t> ids;
  try {
    ids = encode_text(*pipeline_, utf8);
  } catch (const std::runtime_error& error) {
    return pattern_failure(error);
  }
  ids.resize(std::min(ids.size(), options.max_tokens - reserved));
  ids.insert(ids.begin(), markers.before.begin(), markers.before.end());
  ids.insert(ids.end(), markers.after.begin(), markers.after.end());
  return ids;
}

Result<std::string> Tokenizer::decode(std::span<const int64_t> ids,
                                      const DecodeOptions& options) const {
  TextStream stream(*this, options);
  std::string result;
  for (const int64_t id : ids) {
    const Result<std::string> piece = stream.push(id);
    if (!piece.ok()) return piece.status();
    result += *piece;
  }
  return result + stream.finish();
}

std::optional<int64_t> Tokenizer::find(std::string_view token) const {
  if (const auto id = pipeline_->added_vocabulary.find(token)) return *id;
  return pipeline_->vocabulary->find(token);
}

Result<std::string> TextStream::push(int64_t id) {
  const text::Pipeline& pipeline = *tokenizer_.pipeline_;
  if (!pipeline.decode.ok()) return pipeline.decode.status();
  std::string_view token = pipeline.added_vocabulary.token(id);
  if (token.empty()) token = pipeline.vocabulary->token(id);
  if (token.empty() || (options_.skip_special_tokens && pipeline.special_ids.contains(id))) {
    return std::string();
  }
  try {
    pending_ += (*pipeline.decode)(token, !std::exchange(options_.continues_text, true));
  } catch (const std::runtime_error& error) {
    return pattern_failure(error);
  }
  return text::take_characters(pending_);
}

std::string TextStream::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : text::kReplacement);
}

}  // namespace rt
