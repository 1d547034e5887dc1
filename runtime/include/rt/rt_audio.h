/* Speech to text and resampling, in C99. It mirrors rt/audio.h, follows the rules of rt/rt.h, and
 * is part of the optional library rt::audio, which uses the heap.
 *
 * Samples are floats from -1 to 1, and those of the channels are interleaved. A `count` is of the
 * floats of all channels. Text is UTF-8, and a zero follows it. Every `options` may be null. */
#ifndef RT_RT_AUDIO_H
#define RT_RT_AUDIO_H

#include <stdbool.h>

#include "rt/rt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

typedef struct rt_sound_format {
  /* In hertz. */
  uint32_t rate;
  uint32_t channels;
} rt_sound_format;

/* Gives the mean of a stream's channels at another rate. */
typedef struct rt_resampler rt_resampler;

rt_code rt_resampler_create(rt_sound_format from, uint32_t rate, rt_resampler** resampler,
                            rt_error* error);
void rt_resampler_destroy(rt_resampler* resampler);
/* These two point `output` at the new samples, which are valid until the resampler's next call. */
rt_code rt_resampler_feed(rt_resampler* resampler, const float* samples, size_t count,
                          const float** output, size_t* output_count, rt_error* error);
rt_code rt_resampler_finish(rt_resampler* resampler, const float** output, size_t* output_count,
                            rt_error* error);

/* A session of a Whisper model. One thread at a time may use it, but for cancelling. */
typedef struct rt_transcriber rt_transcriber;

typedef struct rt_speech_segment {
  /* In seconds from the start of the recording. */
  double start, end;
  const char* text;
  size_t text_length;
} rt_speech_segment;

/* Zeros give the defaults. */
typedef struct rt_transcribe_options {
  /* A code or an English name. Null or empty for the model's own, or else to detect it. */
  const char* language;
  bool translate;
  bool timestamps;
  /* 0 stands for 0.6. */
  float no_speech_threshold;
  bool keep_repetition;
  /* Leaves the transcript empty, for a stream that never ends. */
  bool no_collect;
  /* May be null. The segment is valid during the call. It returns false to cancel. */
  bool (*on_segment)(void* user, const rt_speech_segment* segment);
  void* user;
} rt_transcribe_options;

/* It points into the transcriber, until the next call that gives one has returned. */
typedef struct rt_transcript {
  const char* text;
  size_t text_length;
  const char* language;
  const rt_speech_segment* segments;
  size_t segment_count;
  const int64_t* tokens;
  size_t token_count;
  bool cancelled;
} rt_transcript;

/* The model must outlive the transcriber. */
rt_code rt_transcriber_create(const rt_model* model, const rt_session_options* options,
                              rt_transcriber** transcriber, rt_error* error);
void rt_transcriber_destroy(rt_transcriber* transcriber);

/* A whole recording. `result` may be null, here and in rt_transcriber_finish(). */
rt_code rt_transcriber_transcribe(rt_transcriber* transcriber, const float* samples, size_t count,
                                  rt_sound_format format, const rt_transcribe_options* options,
                                  rt_transcript* result, rt_error* error);

/* A recording that comes in pieces of any size. The options are copied. Once it is cancelled,
 * feeding gives RT_CANCELLED, and finishing gives what there is. */
rt_code rt_transcriber_start(rt_transcriber* transcriber, rt_sound_format format,
                             const rt_transcribe_options* options, rt_error* error);
rt_code rt_transcriber_feed(rt_transcriber* transcriber, const float* samples, size_t count,
                            rt_error* error);
rt_code rt_transcriber_finish(rt_transcriber* transcriber, rt_transcript* result, rt_error* error);

/* Cancels the recording at the model's next operator. If none follows, it cancels the next
 * recording. Any thread or a signal handler may call it. */
void rt_transcriber_cancel(rt_transcriber* transcriber);
/* Withdraws a cancellation that has stopped no recording yet. */
void rt_transcriber_clear_cancel(rt_transcriber* transcriber);
/* Sound at this rate needs no resampling. */
uint32_t rt_transcriber_sampling_rate(const rt_transcriber* transcriber);

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
