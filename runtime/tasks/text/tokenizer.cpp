#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "rt/text.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/pipeline.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {
namespace {

std::vector<int64_t> encode_text(const text::Pipeline& pipeline, std::string_view utf8) {
  text::Budget budget(utf8.size());
  std::vector<int64_t> ids;
  for (const text::Segment& raw : pipeline.raw_tokens.split(utf8, budget)) {
    const std::string normalized = pipeline.normalize(raw.text, budget);
    for (const text::Segment& segment : pipeline.normalized_tokens.split(normalized, budget)) {
      for (const std::string& word : pipeline.split_words(segment.text, ids.empty(), budget)) {
        pipeline.encode_word(word, ids, budget);
      }
      if (segment.token) ids.push_back(*segment.token);
    }
    if (raw.token) ids.push_back(*raw.token);
  }
  return ids;
}

/// Gives the Result of `body`, or what a stage that it runs has thrown.
template <class Body>
auto running_stages(const Body& body) -> decltype(body()) {
  try {
    return text::using_heap(body);
  } catch (const std::runtime_error& failure) {
    return error(Code::InvalidArgument,
                 "the tokenizer fails on this text: {}; try a shorter one, or get tokenizer.json "
                 "again from the model's source",
                 {failure.what()});
  }
}

}  // namespace

Result<Tokenizer> Tokenizer::from_json(std::string_view json) {
  return text::using_heap([&]() -> Result<Tokenizer> {
    Result<text::Pipeline> pipeline = text::read_pipeline(json);
    RT_TRY(pipeline.status());
    Tokenizer tokenizer;
    tokenizer.pipeline_ = std::make_shared<text::Pipeline>(std::move(*pipeline));
    return tokenizer;
  });
}

Result<std::vector<int64_t>> Tokenizer::encode(std::string_view utf8,
                                               const EncodeOptions& options) const {
  const std::optional<size_t> invalid = text::find_invalid_utf8(utf8);
  RT_REQUIRE(!invalid, "the text is not UTF-8 at byte {}; convert it", *invalid);
  const text::Markers none;
  const text::Markers& markers = options.add_special_tokens ? pipeline_->markers : none;
  const size_t reserved = markers.before.size() + markers.after.size();
  RT_REQUIRE(options.max_tokens >= reserved,
             "max_tokens must be at least {}, to hold the special tokens", reserved);
  return running_stages([&]() -> Result<std::vector<int64_t>> {
    std::vector<int64_t> ids = encode_text(*pipeline_, utf8);
    ids.resize(std::min(ids.size(), options.max_tokens - reserved));
    ids.insert(ids.begin(), markers.before.begin(), markers.before.end());
    ids.insert(ids.end(), markers.after.begin(), markers.after.end());
    return ids;
  });
}

Result<std::string> Tokenizer::decode(std::span<const int64_t> ids,
                                      const DecodeOptions& options) const {
  return text::using_heap([&]() -> Result<std::string> {
    TextStream stream(*this, options);
    std::string result;
    for (const int64_t id : ids) {
      const Result<std::string> piece = stream.push(id);
      RT_TRY(piece.status());
      result += *piece;
    }
    return result + stream.finish();
  });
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
  return running_stages([&]() -> Result<std::string> {
    text::Budget budget(token.size());
    pending_ += (*pipeline.decode)(token, !std::exchange(options_.continues_text, true), budget);
    return text::take_characters(pending_);
  });
}

std::string TextStream::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : text::kReplacement);
}

}  // namespace rt
