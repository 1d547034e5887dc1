/* Tokenizers and text generation, in C99. It mirrors rt/text.h, rt/chat.h and rt/generate.h,
 * follows the rules of rt/rt.h, and is part of the optional library rt::text, which uses the heap.
 *
 * Text is UTF-8. It ends at its length where one is given, and otherwise at a zero. A zero follows
 * all text that librt gives. Every `options` may be null. */
#ifndef RT_RT_TEXT_H
#define RT_RT_TEXT_H

#include <stdbool.h>

#include "rt/rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

/* Releases the ids or the text that a call gave through a pointer that is not const. */
void rt_text_free(void* result);

/* Tokenizers */

/* Any number of threads may share one. */
typedef struct rt_tokenizer rt_tokenizer;

/* Which text of a pair loses tokens when the two are too long. */
typedef enum rt_truncation {
  RT_TRUNCATE_LONGEST_FIRST,
  RT_TRUNCATE_ONLY_FIRST,
  RT_TRUNCATE_ONLY_SECOND
} rt_truncation;

typedef struct rt_encode_options {
  /* Leaves out the model's markers around the text, such as [CLS] and [SEP]. */
  bool omit_special_tokens;
  /* A longer text loses its end, or its start if the tokenizer truncates on the left. The markers
   * count, and are kept. No limit by default. */
  size_t max_tokens;
  /* A special token that the text spells, such as [MASK] or <|im_end|>, becomes that token. By
   * default it is ordinary characters. Set this only for text that your program wrote. */
  bool parse_special_tokens;
  rt_truncation truncation;
} rt_encode_options;

typedef struct rt_token {
  int64_t id;
  /* What a model takes as token_type_ids. */
  int64_t segment_id;
  /* 0 for the first text, 1 for the second, and -1 for a marker, whose further fields are 0. */
  int32_t text;
  /* Counts the words of that text, as the tokenizer splits it. */
  size_t word;
  /* The bytes of that text. They are whole characters, so neighbouring tokens may share them. */
  size_t begin, end;
} rt_token;

typedef struct rt_decode_options {
  /* Spells out tokens such as <|im_end|>. */
  bool keep_special_tokens;
  /* The ids follow others, so the first keeps the space that the start of a text would lose. */
  bool continues_text;
} rt_decode_options;

/* Reads the text of a tokenizer.json, such as rt_model_metadata(model, "tokenizer.json", &length).
 * The tokenizer does not refer to it afterwards. */
rt_code rt_tokenizer_create(const char* json, size_t length, rt_tokenizer** tokenizer,
                            rt_error* error);
void rt_tokenizer_destroy(rt_tokenizer* tokenizer);

/* Release `ids` with rt_text_free(). */
rt_code rt_tokenizer_encode(const rt_tokenizer* tokenizer, const char* text, size_t length,
                            const rt_encode_options* options, int64_t** ids, size_t* count,
                            rt_error* error);
/* The same, with each token's segment id and its place in the text. `second` is null, or a text
 * that the model reads together with the first. Release `tokens` with rt_text_free(). */
rt_code rt_tokenizer_tokenize(const rt_tokenizer* tokenizer, const char* text, size_t length,
                              const char* second, size_t second_length,
                              const rt_encode_options* options, rt_token** tokens, size_t* count,
                              rt_error* error);
/* Gives U+FFFD for bytes that form no character, and skips an id without a token. Release `text`
 * with rt_text_free(). `length` may be null. */
rt_code rt_tokenizer_decode(const rt_tokenizer* tokenizer, const int64_t* ids, size_t count,
                            const rt_decode_options* options, char** text, size_t* length,
                            rt_error* error);
/* The id of a token, as the vocabulary spells it, or -1. */
int64_t rt_tokenizer_find(const rt_tokenizer* tokenizer, const char* token, size_t length);

/* Generation */

/* A session of a decoder, with its tokenizer. Each call takes a whole prompt, and computes only
 * from where that departs from the tokens in the cache, so a conversation costs its new turns.
 * A prompt that does not fit the context is an error. One thread at a time may use it, but for
 * rt_generator_cancel(). */
typedef struct rt_generator rt_generator;

/* The repetition penalty applies first, and the others in the order in which they stand. */
typedef struct rt_sampler_options {
  /* Divides the logits. By default the likeliest token is always taken. */
  float temperature;
  /* Keeps this many of the likeliest tokens; all by default. */
  size_t top_k;
  /* Keeps the fewest of the likeliest tokens whose probabilities add up to this; 1 by default. */
  float top_p;
  uint64_t seed;
  /* For each token that the prompt or the answer already has, divides a positive logit and
   * multiplies a negative one; 1 by default. */
  float repetition_penalty;
} rt_sampler_options;

typedef struct rt_chat_options {
  /* A JSON object of variables for the template, such as {"enable_thinking": false}. */
  const char* variables;
  /* An entry for each message: null, or a JSON object of its further fields, such as tool_calls. */
  const char* const* message_fields;
  /* Leaves out the opening of the assistant's answer. */
  bool omit_generation_prompt;
} rt_chat_options;

typedef struct rt_generate_options {
  /* 256 by default. */
  size_t max_tokens;
  /* Goes on after an end token. */
  bool ignore_end;
  /* Greedy by default. rt_generator_sampler_options() has the model's own. */
  rt_sampler_options sampler;
  /* Is given the text as it comes, in whole characters. It returns false to stop, and must not
   * generate with the same generator. */
  bool (*on_text)(void* user, const char* piece, size_t length);
  void* user;
  /* For a text to continue: as in rt_encode_options. */
  bool parse_special_tokens;
  rt_chat_options chat;
  /* The text ends before the first of these that the model writes, and `on_text` is given no part
   * of it. */
  const char* const* stop;
  size_t stop_count;
  /* Does not guess the next tokens where the text repeats itself, which changes only the speed. */
  bool no_prompt_lookup;
} rt_generate_options;

typedef struct rt_chat_message {
  /* "system", "user", "assistant", "tool", or another that the template names. */
  const char* role;
  const char* content;
} rt_chat_message;

typedef enum rt_stop_reason {
  RT_STOP_END_TOKEN,
  RT_STOP_MAX_TOKENS,
  RT_STOP_CONTEXT_FULL,
  RT_STOP_CANCELLED,
  RT_STOP_STRING
} rt_stop_reason;

/* It points into the generator, until the next call that generates has returned. */
typedef struct rt_generation {
  const char* text;
  size_t text_length;
  /* With the end token, or those of the stop string, if one came. */
  const int64_t* tokens;
  size_t token_count;
  rt_stop_reason stop_reason;
  /* The prompt's length, and how much of that was in the cache already. */
  size_t prompt_tokens, cached_tokens;
  /* The time until the first token was chosen, and the time for the others. */
  double prompt_seconds, generation_seconds;
  /* How many of the tokens were guessed, each of which saved a run. */
  size_t guessed_tokens;
} rt_generation;

/* The model must outlive the generator. */
rt_code rt_generator_create(const rt_model* model, const rt_session_options* options,
                            rt_generator** generator, rt_error* error);
void rt_generator_destroy(rt_generator* generator);

/* These two continue a text. `result` may be null, here and for a chat. */
rt_code rt_generator_complete(rt_generator* generator, const char* text, size_t length,
                              const rt_generate_options* options, rt_generation* result,
                              rt_error* error);
rt_code rt_generator_complete_ids(rt_generator* generator, const int64_t* ids, size_t count,
                                  const rt_generate_options* options, rt_generation* result,
                                  rt_error* error);
/* Answers the last message, by the model's chat template. */
rt_code rt_generator_chat(rt_generator* generator, const rt_chat_message* messages, size_t count,
                          const rt_generate_options* options, rt_generation* result,
                          rt_error* error);

/* Makes the call in progress, even amid its prompt, return RT_OK and what it has, with
 * RT_STOP_CANCELLED. If it comes too late for that, or between calls, it stops the next one. Any
 * thread or a signal handler may call it. */
void rt_generator_cancel(rt_generator* generator);
/* Withdraws a cancellation that has stopped no call yet. */
void rt_generator_clear_cancel(rt_generator* generator);

/* What the model's generation_config.json asks for, to pass in rt_generate_options. */
rt_sampler_options rt_generator_sampler_options(const rt_generator* generator);
/* It lives as long as the generator. */
const rt_tokenizer* rt_generator_tokenizer(const rt_generator* generator);
/* As for a session. */
size_t rt_generator_position(const rt_generator* generator);
const char* rt_generator_isa(const rt_generator* generator);
size_t rt_generator_threads(const rt_generator* generator);

/* The parts of a generator, for an app that runs the session itself */

/* Writes a conversation in the form that a model was trained on. */
typedef struct rt_chat_format rt_chat_format;

/* Reads the Jinja text of a chat template. `bos_token` may be null. */
rt_code rt_chat_format_create(const char* jinja, size_t length, const char* bos_token,
                              rt_chat_format** format, rt_error* error);
/* A model's template, with its special tokens. It does not refer to the model afterwards. */
rt_code rt_chat_format_from_model(const rt_model* model, rt_chat_format** format, rt_error* error);
void rt_chat_format_destroy(rt_chat_format* format);
/* The ids of the messages and of the opening of the assistant's answer. Only the template's own
 * text gives special tokens. Release `ids` with rt_text_free(). */
rt_code rt_chat_format_encode(const rt_chat_format* format, const rt_tokenizer* tokenizer,
                              const rt_chat_message* messages, size_t count,
                              const rt_chat_options* options, int64_t** ids, size_t* id_count,
                              rt_error* error);
/* The prompt as text, to show or to log: it no longer says who wrote a special token. Release it
 * with rt_text_free(). `length` may be null. */
rt_code rt_chat_format_prompt(const rt_chat_format* format, const rt_chat_message* messages,
                              size_t count, char** text, size_t* length, rt_error* error);
/* The token with which the assistant ends its answer. */
const char* rt_chat_format_end_of_turn(const rt_chat_format* format);

/* Chooses tokens. The same options and logits give the same tokens on every CPU. */
typedef struct rt_sampler rt_sampler;

rt_code rt_sampler_create(const rt_sampler_options* options, rt_sampler** sampler, rt_error* error);
void rt_sampler_destroy(rt_sampler* sampler);
/* Gives an index into `logits`. */
rt_code rt_sampler_sample(rt_sampler* sampler, const float* logits, size_t count, int64_t* id,
                          rt_error* error);
/* The same, with the tokens so far for the repetition penalty. */
rt_code rt_sampler_sample_after(rt_sampler* sampler, const int64_t* earlier, size_t earlier_count,
                                const float* logits, size_t count, int64_t* id, rt_error* error);

/* Decodes ids as they come. The pieces add up to what rt_tokenizer_decode() gives. A piece is valid
 * until the stream's next call, and `length` may be null. A stream may outlive its tokenizer. */
typedef struct rt_text_stream rt_text_stream;

rt_code rt_text_stream_create(const rt_tokenizer* tokenizer, const rt_decode_options* options,
                              rt_text_stream** stream, rt_error* error);
void rt_text_stream_destroy(rt_text_stream* stream);
/* The characters that this id completes, which may be none. It never gives part of one. */
rt_code rt_text_stream_push(rt_text_stream* stream, int64_t id, const char** piece, size_t* length,
                            rt_error* error);
/* U+FFFD if the ids ended inside a character, and otherwise nothing. */
rt_code rt_text_stream_finish(rt_text_stream* stream, const char** piece, size_t* length,
                              rt_error* error);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
