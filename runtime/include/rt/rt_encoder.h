/* Embeddings, classes, entities and answers from a text encoder, in C99. It mirrors rt/encoder.h,
 * which describes each call, follows the rules of rt/rt.h, and is part of the optional library
 * rt::text, which uses the heap.
 *
 * Text is UTF-8. Results point into the encoder, and are valid until its next call. */
#ifndef RT_RT_ENCODER_H
#define RT_RT_ENCODER_H

#include "rt/rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

/* One thread at a time may use it. The model must outlive it. */
typedef struct rt_encoder rt_encoder;

typedef enum rt_text_task {
  RT_TEXT_EMBED,
  RT_TEXT_CLASSIFY,
  RT_TEXT_FIND_ENTITIES,
  RT_TEXT_ANSWER,
  RT_TEXT_FILL_MASKS
} rt_text_task;

typedef struct rt_text_embedding {
  const float* values;
  size_t count;
  /* How many tokens did not fit the model, and were left out. */
  size_t truncated;
} rt_text_embedding;

/* A class, or a token of the vocabulary. */
typedef struct rt_text_label {
  size_t index;
  const char* name;
  float score;
} rt_text_label;

typedef struct rt_text_classes {
  /* The best first. */
  const rt_text_label* labels;
  size_t count;
  size_t truncated;
} rt_text_classes;

/* An entity or an answer, by its bytes in the text. */
typedef struct rt_text_span {
  size_t begin, end;
  const char* label;
  float score;
} rt_text_span;

typedef struct rt_mask_fill {
  size_t begin, end;
  const rt_text_label* tokens;
  size_t count;
} rt_mask_fill;

typedef struct rt_ranked_text {
  size_t index;
  float score;
  size_t truncated;
} rt_ranked_text;

/* `options` may be null. */
rt_code rt_encoder_create(const rt_model* model, const rt_session_options* options,
                          rt_encoder** encoder, rt_error* error);
void rt_encoder_destroy(rt_encoder* encoder);

rt_text_task rt_encoder_task(const rt_encoder* encoder);
size_t rt_encoder_max_tokens(const rt_encoder* encoder);

/* `prompt_name` ends at a zero, and is null for the model's default prompt. */
rt_code rt_encoder_embed(rt_encoder* encoder, const char* text, size_t length,
                         const char* prompt_name, rt_text_embedding* embedding, rt_error* error);
/* `pair` is null for a single text. */
rt_code rt_encoder_classify(rt_encoder* encoder, const char* text, size_t length, const char* pair,
                            size_t pair_length, rt_text_classes* classes, rt_error* error);
/* `ranking` gets `count` entries. If `lengths` is null, each document ends at a zero. */
rt_code rt_encoder_rerank(rt_encoder* encoder, const char* query, size_t query_length,
                          const char* const* documents, const size_t* lengths, size_t count,
                          const rt_ranked_text** ranking, rt_error* error);

rt_code rt_encoder_find_entities(rt_encoder* encoder, const char* text, size_t length,
                                 const rt_text_span** entities, size_t* count, rt_error* error);
rt_code rt_encoder_answer(rt_encoder* encoder, const char* question, size_t question_length,
                          const char* context, size_t context_length, size_t top,
                          const rt_text_span** answers, size_t* count, rt_error* error);
rt_code rt_encoder_fill_masks(rt_encoder* encoder, const char* text, size_t length, size_t top,
                              const rt_mask_fill** fills, size_t* count, rt_error* error);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
