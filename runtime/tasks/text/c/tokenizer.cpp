#include "runtime/tasks/text/c/bridge.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is that of rt/rt_text.h
struct rt_text_stream {
  rt::TextStream stream;
  std::string piece;
};

namespace {

using namespace rt;
using namespace rt::c;

static_assert(RT_TRUNCATE_ONLY_SECOND == static_cast<int>(Truncation::OnlySecond));

EncodeOptions options_for(const rt_encode_options* options) {
  EncodeOptions result;
  if (options == nullptr) return result;
  result.add_special_tokens = !options->omit_special_tokens;
  if (options->max_tokens != 0) result.max_tokens = options->max_tokens;
  result.parse_special_tokens = options->parse_special_tokens;
  result.truncation = static_cast<Truncation>(options->truncation);
  return result;
}

DecodeOptions options_for(const rt_decode_options* options) {
  if (options == nullptr) return {};
  return {.skip_special_tokens = !options->keep_special_tokens,
          .continues_text = options->continues_text};
}

Result<std::vector<rt_token>> tokens_of(const Result<Encoding>& encoding) {
  RT_TRY(encoding.status());
  std::vector<rt_token> tokens;
  tokens.reserve(encoding->ids.size());
  for (size_t i = 0; i < encoding->ids.size(); ++i) {
    const TokenSource& source = encoding->sources[i];
    tokens.push_back({encoding->ids[i], encoding->segment_ids[i], source.text, source.word,
                      source.begin, source.end});
  }
  return tokens;
}

Status lend(Result<std::string> text, rt_text_stream& stream, const char** piece, size_t* length) {
  RT_TRY(text.status());
  stream.piece = std::move(*text);
  *piece = stream.piece.c_str();
  if (length != nullptr) *length = stream.piece.size();
  return {};
}

}  // namespace

void rt_text_free(void* result) { std::free(result); }

rt_code rt_tokenizer_create(const char* json, size_t length, rt_tokenizer** tokenizer,
                            rt_error* error) {
  RT_NOT_NULL(tokenizer);
  *tokenizer = nullptr;
  RT_NOT_NULL(json);
  return attempt(error, [&] { return hand_over(Tokenizer::from_json({json, length}), tokenizer); });
}

void rt_tokenizer_destroy(rt_tokenizer* tokenizer) { delete tokenizer; }

rt_code rt_tokenizer_encode(const rt_tokenizer* tokenizer, const char* text, size_t length,
                            const rt_encode_options* options, int64_t** ids, size_t* count,
                            rt_error* error) {
  RT_NOT_NULL(ids);
  *ids = nullptr;
  RT_NOT_NULL(count);
  *count = 0;
  RT_NOT_NULL(tokenizer);
  if (length > 0) RT_NOT_NULL(text);
  return attempt(error, [&] {
    return copy_out(tokenizer->tokenizer.encode({text, length}, options_for(options)), ids, count);
  });
}

rt_code rt_tokenizer_tokenize(const rt_tokenizer* tokenizer, const char* text, size_t length,
                              const char* second, size_t second_length,
                              const rt_encode_options* options, rt_token** tokens, size_t* count,
                              rt_error* error) {
  RT_NOT_NULL(tokens);
  *tokens = nullptr;
  RT_NOT_NULL(count);
  *count = 0;
  RT_NOT_NULL(tokenizer);
  if (length > 0) RT_NOT_NULL(text);
  if (second_length > 0) RT_NOT_NULL(second);
  return attempt(error, [&] {
    const Tokenizer& inner = tokenizer->tokenizer;
    const Result<Encoding> encoding =
        second == nullptr
            ? inner.tokenize({text, length}, options_for(options))
            : inner.tokenize_pair({text, length}, {second, second_length}, options_for(options));
    return copy_out(tokens_of(encoding), tokens, count);
  });
}

rt_code rt_tokenizer_decode(const rt_tokenizer* tokenizer, const int64_t* ids, size_t count,
                            const rt_decode_options* options, char** text, size_t* length,
                            rt_error* error) {
  RT_NOT_NULL(text);
  *text = nullptr;
  RT_NOT_NULL(tokenizer);
  if (count > 0) RT_NOT_NULL(ids);
  return attempt(error, [&] {
    return copy_out(tokenizer->tokenizer.decode({ids, count}, options_for(options)), text, length);
  });
}

int64_t rt_tokenizer_find(const rt_tokenizer* tokenizer, const char* token, size_t length) {
  if (tokenizer == nullptr || token == nullptr) return -1;
  return tokenizer->tokenizer.find({token, length}).value_or(-1);
}

rt_code rt_text_stream_create(const rt_tokenizer* tokenizer, const rt_decode_options* options,
                              rt_text_stream** stream, rt_error* error) {
  RT_NOT_NULL(stream);
  *stream = nullptr;
  RT_NOT_NULL(tokenizer);
  return attempt(error, [&] {
    return hand_over(Result(TextStream(tokenizer->tokenizer, options_for(options))), stream);
  });
}

void rt_text_stream_destroy(rt_text_stream* stream) { delete stream; }

rt_code rt_text_stream_push(rt_text_stream* stream, int64_t id, const char** piece, size_t* length,
                            rt_error* error) {
  RT_NOT_NULL(stream);
  RT_NOT_NULL(piece);
  return attempt(error, [&] { return lend(stream->stream.push(id), *stream, piece, length); });
}

rt_code rt_text_stream_finish(rt_text_stream* stream, const char** piece, size_t* length,
                              rt_error* error) {
  RT_NOT_NULL(stream);
  RT_NOT_NULL(piece);
  return attempt(error, [&] { return lend(stream->stream.finish(), *stream, piece, length); });
}
