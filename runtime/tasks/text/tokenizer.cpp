#include <array>
#include <string>
#include <utility>

#include "rt/model.h"
#include "rt/text.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/encode.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/pipeline.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {
namespace {

Result<Encoding> encode_texts(const text::Pipeline& pipeline,
                              std::span<const std::string_view> texts,
                              const EncodeOptions& options) {
  return text::running_stages([&]() -> Result<Encoding> {
    const text::IdSet none;
    const text::Controls controls{.ids =
                                      options.parse_special_tokens ? &none : &pipeline.special_ids};
    std::vector<std::vector<text::Token>> tokens;
    for (const std::string_view utf8 : texts) {
      const std::optional<size_t> invalid = text::find_invalid_utf8(utf8);
      RT_REQUIRE(!invalid, "the {}text is not UTF-8 at byte {}; convert it",
                 std::string_view(tokens.empty() ? "" : "second "), *invalid);
      tokens.push_back(text::encode_text(pipeline, utf8, controls));
    }
    return text::lay_out(pipeline, texts, std::move(tokens), options);
  });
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

Result<Tokenizer> Tokenizer::from_model(const Model& model) {
  const auto json = model.metadata("tokenizer.json");
  RT_REQUIRE(json, "the model has no tokenizer; convert it with --tokenizer tokenizer.json");
  return from_json(*json);
}

Result<std::vector<int64_t>> Tokenizer::encode(std::string_view utf8,
                                               const EncodeOptions& options) const {
  Result<Encoding> encoding = tokenize(utf8, options);
  RT_TRY(encoding.status());
  return std::move(encoding->ids);
}

Result<Encoding> Tokenizer::tokenize(std::string_view utf8, const EncodeOptions& options) const {
  return encode_texts(*pipeline_, std::array{utf8}, options);
}

Result<Encoding> Tokenizer::tokenize_pair(std::string_view first, std::string_view second,
                                          const EncodeOptions& options) const {
  return encode_texts(*pipeline_, std::array{first, second}, options);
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
  if (const auto changed = pipeline.changed_tokens.find(id);
      changed != pipeline.changed_tokens.end()) {
    token = changed->second;
  }
  if (token.empty() || (options_.skip_special_tokens && pipeline.special_ids.contains(id))) {
    return std::string();
  }
  return text::running_stages([&]() -> Result<std::string> {
    text::Budget budget(token.size());
    pending_ += (*pipeline.decode)(token, !std::exchange(options_.continues_text, true), budget);
    return text::take_characters(pending_);
  });
}

std::string TextStream::finish() {
  return std::string(std::exchange(pending_, {}).empty() ? "" : text::kReplacement);
}

}  // namespace rt
