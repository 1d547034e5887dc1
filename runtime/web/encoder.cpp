// Takes texts through an encoder. Only the modules with the text library have this file.
#include "rt/encoder.h"

#include <cstdint>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/web/bridge.h"

namespace rt::web {
namespace {

std::optional<Encoder> encoder;

}  // namespace

Code RT_EXPORT(start_encoder)() {
  return finish(Encoder::create(model(), session_options()), [](Encoder& made) {
    encoder = std::move(made);
    push(encoder->session().isa());
    push(encoder->max_tokens());
  });
}

Code RT_EXPORT(embed)(const char* text, size_t bytes, const char* prompt, size_t prompt_bytes) {
  return finish(encoder->embed({text, bytes}, {prompt, prompt_bytes}),
                [](const TextEmbedding& embedding) {
                  push(std::as_bytes(std::span(embedding.values)));
                  push(embedding.truncated);
                });
}

Code RT_EXPORT(classify)(const char* text, size_t bytes, bool has_pair, const char* pair,
                         size_t pair_bytes) {
  std::optional<std::string_view> second;
  if (has_pair) second.emplace(pair, pair_bytes);
  return finish(encoder->classify({text, bytes}, second), [](const TextClasses& classes) {
    push(classes.truncated);
    for (const TextLabel& label : classes.labels) push_list(label.index, label.name, label.score);
  });
}

/// The documents follow each other in `texts`.
Code RT_EXPORT(rerank)(const char* query, size_t query_bytes, const char* texts,
                       size_t /*texts_bytes*/, const uint32_t* lengths, size_t lengths_bytes) try {
  std::vector<std::string_view> documents;
  for (const uint32_t length : std::span(lengths, lengths_bytes / sizeof(uint32_t))) {
    documents.emplace_back(texts, length);
    texts += length;
  }
  return finish(encoder->rerank({query, query_bytes}, documents),
                [](const std::vector<RankedText>& ranking) {
                  for (const RankedText& r : ranking) push_list(r.index, r.score, r.truncated);
                });
} catch (const std::bad_alloc&) {
  return finish({Code::OutOfMemory, "out of memory; give fewer documents at once"});
}

}  // namespace rt::web
