#include "rt/encoder.h"

#include <memory>

#include "rt/rt_encoder.h"
#include "runtime/tasks/text/c/bridge.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is that of rt/rt_encoder.h
struct rt_encoder {
  /// On the heap, since the encoder's session points to it.
  std::unique_ptr<rt::c::PoolOfCaller> pool;
  rt::Encoder encoder;

  // The last results, and what the caller sees of them.
  rt::TextEmbedding embedding;
  rt::TextClasses classes;
  std::vector<rt::TextSpan> spans;
  std::vector<rt::MaskFill> fills;
  std::vector<rt_text_label> lent_labels;
  std::vector<rt_text_span> lent_spans;
  std::vector<rt_mask_fill> lent_fills;
  std::vector<rt_ranked_text> lent_ranking;
};

namespace {

using namespace rt;
using namespace rt::c;

static_assert(RT_TEXT_FILL_MASKS == static_cast<int>(TextTask::FillMasks));

template <class T>
Status keep(Result<T> result, T& place) {
  if (result.ok()) place = std::move(*result);
  return result.status();
}

void append(const std::vector<TextLabel>& labels, std::vector<rt_text_label>& lent) {
  for (const TextLabel& label : labels)
    lent.push_back({label.index, label.name.c_str(), label.score});
}

Status lend(Result<std::vector<TextSpan>> result, rt_encoder& encoder, const rt_text_span** spans,
            size_t* count) {
  RT_TRY(keep(std::move(result), encoder.spans));
  encoder.lent_spans.clear();
  for (const TextSpan& span : encoder.spans) {
    encoder.lent_spans.push_back({span.begin, span.end, span.label.c_str(), span.score});
  }
  *spans = encoder.lent_spans.data();
  *count = encoder.lent_spans.size();
  return {};
}

}  // namespace

rt_code rt_encoder_create(const rt_model* model, const rt_session_options* options,
                          rt_encoder** encoder, rt_error* error) {
  RT_NOT_NULL(encoder);
  *encoder = nullptr;
  RT_NOT_NULL(model);
  return attempt(error, [&]() -> Status {
    std::unique_ptr<PoolOfCaller> pool;
    Result<Encoder> made = create_task<Encoder>(*model, options, pool);
    RT_TRY(made.status());
    *encoder = new rt_encoder{.pool = std::move(pool), .encoder = std::move(*made)};
    return {};
  });
}

void rt_encoder_destroy(rt_encoder* encoder) { delete encoder; }

rt_text_task rt_encoder_task(const rt_encoder* encoder) {
  return encoder != nullptr ? static_cast<rt_text_task>(encoder->encoder.task()) : RT_TEXT_EMBED;
}

size_t rt_encoder_max_tokens(const rt_encoder* encoder) {
  return encoder != nullptr ? encoder->encoder.max_tokens() : 0;
}

rt_code rt_encoder_embed(rt_encoder* encoder, const char* text, size_t length,
                         const char* prompt_name, rt_text_embedding* embedding, rt_error* error) {
  RT_NOT_NULL(embedding);
  *embedding = {};
  RT_NOT_NULL(encoder);
  if (length > 0) RT_NOT_NULL(text);
  return attempt(error, [&]() -> Status {
    TextEmbedding& kept = encoder->embedding;
    RT_TRY(keep(encoder->encoder.embed({text, length}, prompt_name ? prompt_name : ""), kept));
    *embedding = {kept.values.data(), kept.values.size(), kept.truncated};
    return {};
  });
}

rt_code rt_encoder_classify(rt_encoder* encoder, const char* text, size_t length, const char* pair,
                            size_t pair_length, rt_text_classes* classes, rt_error* error) {
  RT_NOT_NULL(classes);
  *classes = {};
  RT_NOT_NULL(encoder);
  if (length > 0) RT_NOT_NULL(text);
  if (pair_length > 0) RT_NOT_NULL(pair);
  return attempt(error, [&]() -> Status {
    std::optional<std::string_view> second;
    if (pair != nullptr) second.emplace(pair, pair_length);
    RT_TRY(keep(encoder->encoder.classify({text, length}, second), encoder->classes));
    std::vector<rt_text_label>& lent = encoder->lent_labels;
    lent.clear();
    append(encoder->classes.labels, lent);
    *classes = {lent.data(), lent.size(), encoder->classes.truncated};
    return {};
  });
}

rt_code rt_encoder_rerank(rt_encoder* encoder, const char* query, size_t query_length,
                          const char* const* documents, const size_t* lengths, size_t count,
                          const rt_ranked_text** ranking, rt_error* error) {
  RT_NOT_NULL(ranking);
  *ranking = nullptr;
  RT_NOT_NULL(encoder);
  if (query_length > 0) RT_NOT_NULL(query);
  if (count > 0) RT_NOT_NULL(documents);
  return attempt(error, [&]() -> Status {
    std::vector<std::string_view> texts;
    for (size_t i = 0; i < count; ++i) {
      RT_REQUIRE(documents[i] != nullptr, "document {} is null", i);
      texts.push_back(lengths != nullptr ? std::string_view(documents[i], lengths[i])
                                         : documents[i]);
    }
    const auto ranked = encoder->encoder.rerank({query, query_length}, texts);
    RT_TRY(ranked.status());
    std::vector<rt_ranked_text>& lent = encoder->lent_ranking;
    lent.clear();
    for (const RankedText& each : *ranked) lent.push_back({each.index, each.score, each.truncated});
    *ranking = lent.data();
    return {};
  });
}

rt_code rt_encoder_find_entities(rt_encoder* encoder, const char* text, size_t length,
                                 const rt_text_span** entities, size_t* count, rt_error* error) {
  RT_NOT_NULL(entities);
  *entities = nullptr;
  RT_NOT_NULL(count);
  *count = 0;
  RT_NOT_NULL(encoder);
  if (length > 0) RT_NOT_NULL(text);
  return attempt(error, [&] {
    return lend(encoder->encoder.find_entities({text, length}), *encoder, entities, count);
  });
}

rt_code rt_encoder_answer(rt_encoder* encoder, const char* question, size_t question_length,
                          const char* context, size_t context_length, size_t top,
                          const rt_text_span** answers, size_t* count, rt_error* error) {
  RT_NOT_NULL(answers);
  *answers = nullptr;
  RT_NOT_NULL(count);
  *count = 0;
  RT_NOT_NULL(encoder);
  if (question_length > 0) RT_NOT_NULL(question);
  if (context_length > 0) RT_NOT_NULL(context);
  return attempt(error, [&] {
    return lend(
        encoder->encoder.answer({question, question_length}, {context, context_length}, top),
        *encoder, answers, count);
  });
}

rt_code rt_encoder_fill_masks(rt_encoder* encoder, const char* text, size_t length, size_t top,
                              const rt_mask_fill** fills, size_t* count, rt_error* error) {
  RT_NOT_NULL(fills);
  *fills = nullptr;
  RT_NOT_NULL(count);
  *count = 0;
  RT_NOT_NULL(encoder);
  if (length > 0) RT_NOT_NULL(text);
  return attempt(error, [&]() -> Status {
    RT_TRY(keep(encoder->encoder.fill_masks({text, length}, top), encoder->fills));
    encoder->lent_labels.clear();
    for (const MaskFill& fill : encoder->fills) append(fill.tokens, encoder->lent_labels);
    encoder->lent_fills.clear();
    const rt_text_label* tokens = encoder->lent_labels.data();
    for (const MaskFill& fill : encoder->fills) {
      encoder->lent_fills.push_back({fill.begin, fill.end, tokens, fill.tokens.size()});
      tokens += fill.tokens.size();
    }
    *fills = encoder->lent_fills.data();
    *count = encoder->lent_fills.size();
    return {};
  });
}
