#include <memory>
#include <vector>

#include "rt/audio.h"
#include "rt/rt_audio.h"
#include "runtime/tasks/text/c/bridge.h"

// NOLINTBEGIN(readability-identifier-naming): the names are those of rt/rt_audio.h
struct rt_resampler {
  rt::Resampler resampler;
  std::vector<float> output;
};

struct rt_transcriber {
  /// On the heap, since the transcriber's session points to it.
  std::unique_ptr<rt::c::PoolOfCaller> pool;
  rt::Transcriber transcriber;
  rt::Transcript last;
  std::vector<rt_speech_segment> segments;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using namespace rt;
using namespace rt::c;

rt_speech_segment view_of(const SpeechSegment& segment) {
  return {segment.start, segment.end, segment.text.c_str(), segment.text.size()};
}

TranscribeOptions transcribe_options(const rt_transcribe_options* options) {
  if (options == nullptr) return {};
  TranscribeOptions result = {.language = options->language != nullptr ? options->language : "",
                              .translate = options->translate,
                              .timestamps = options->timestamps,
                              .keep_repetition = options->keep_repetition,
                              .collect = !options->no_collect};
  if (options->no_speech_threshold != 0) result.no_speech_threshold = options->no_speech_threshold;
  if (options->on_segment != nullptr) {
    result.on_segment = [call = options->on_segment,
                         user = options->user](const SpeechSegment& segment) {
      const rt_speech_segment view = view_of(segment);
      return call(user, &view);
    };
  }
  return result;
}

/// Keeps a transcript in the handle, and points `result` at it.
Status lend(Result<Transcript> transcript, rt_transcriber& handle, rt_transcript* result) {
  RT_TRY(transcript.status());
  const Transcript& last = handle.last = std::move(*transcript);
  handle.segments.clear();
  for (const SpeechSegment& segment : last.segments) handle.segments.push_back(view_of(segment));
  if (result == nullptr) return {};
  *result = {.text = last.text.c_str(),
             .text_length = last.text.size(),
             .language = last.language.c_str(),
             .segments = handle.segments.data(),
             .segment_count = handle.segments.size(),
             .tokens = last.tokens.data(),
             .token_count = last.tokens.size(),
             .cancelled = last.cancelled};
  return {};
}

Status lend(const Status& status, const rt_resampler& handle, const float** output, size_t* count) {
  *output = handle.output.data();
  *count = status.ok() ? handle.output.size() : 0;
  return status;
}

}  // namespace

rt_code rt_resampler_create(rt_sound_format from, uint32_t rate, rt_resampler** resampler,
                            rt_error* error) {
  RT_NOT_NULL(resampler);
  *resampler = nullptr;
  return attempt(error, [&] {
    return hand_over(Resampler::create({from.rate, from.channels}, rate), resampler);
  });
}

void rt_resampler_destroy(rt_resampler* resampler) { delete resampler; }

rt_code rt_resampler_feed(rt_resampler* resampler, const float* samples, size_t count,
                          const float** output, size_t* output_count, rt_error* error) {
  RT_NOT_NULL(resampler);
  if (count > 0) RT_NOT_NULL(samples);
  RT_NOT_NULL(output);
  RT_NOT_NULL(output_count);
  resampler->output.clear();
  const Status status = resampler->resampler.feed({samples, count}, resampler->output);
  return report(lend(status, *resampler, output, output_count), error);
}

rt_code rt_resampler_finish(rt_resampler* resampler, const float** output, size_t* output_count,
                            rt_error* error) {
  RT_NOT_NULL(resampler);
  RT_NOT_NULL(output);
  RT_NOT_NULL(output_count);
  resampler->output.clear();
  const Status status = resampler->resampler.finish(resampler->output);
  return report(lend(status, *resampler, output, output_count), error);
}

rt_code rt_transcriber_create(const rt_model* model, const rt_session_options* options,
                              rt_transcriber** transcriber, rt_error* error) {
  RT_NOT_NULL(transcriber);
  *transcriber = nullptr;
  RT_NOT_NULL(model);
  return attempt(error, [&]() -> Status {
    std::unique_ptr<PoolOfCaller> pool;
    Result<Transcriber> made = create_task<Transcriber>(*model, options, pool);
    RT_TRY(made.status());
    *transcriber = new rt_transcriber{std::move(pool), std::move(*made)};
    return {};
  });
}

void rt_transcriber_destroy(rt_transcriber* transcriber) { delete transcriber; }

rt_code rt_transcriber_transcribe(rt_transcriber* transcriber, const float* samples, size_t count,
                                  rt_sound_format format, const rt_transcribe_options* options,
                                  rt_transcript* result, rt_error* error) {
  RT_NOT_NULL(transcriber);
  if (count > 0) RT_NOT_NULL(samples);
  return attempt(error, [&] {
    return lend(transcriber->transcriber.transcribe(
                    {samples, count}, {format.rate, format.channels}, transcribe_options(options)),
                *transcriber, result);
  });
}

rt_code rt_transcriber_start(rt_transcriber* transcriber, rt_sound_format format,
                             const rt_transcribe_options* options, rt_error* error) {
  RT_NOT_NULL(transcriber);
  return attempt(error, [&] {
    return transcriber->transcriber.start({format.rate, format.channels},
                                          transcribe_options(options));
  });
}

rt_code rt_transcriber_feed(rt_transcriber* transcriber, const float* samples, size_t count,
                            rt_error* error) {
  RT_NOT_NULL(transcriber);
  if (count > 0) RT_NOT_NULL(samples);
  return attempt(error, [&] { return transcriber->transcriber.feed({samples, count}); });
}

rt_code rt_transcriber_finish(rt_transcriber* transcriber, rt_transcript* result, rt_error* error) {
  RT_NOT_NULL(transcriber);
  return attempt(error,
                 [&] { return lend(transcriber->transcriber.finish(), *transcriber, result); });
}

void rt_transcriber_cancel(rt_transcriber* transcriber) {
  if (transcriber != nullptr) transcriber->transcriber.cancel();
}

void rt_transcriber_clear_cancel(rt_transcriber* transcriber) {
  if (transcriber != nullptr) transcriber->transcriber.clear_cancel();
}

uint32_t rt_transcriber_sampling_rate(const rt_transcriber* transcriber) {
  return transcriber != nullptr ? transcriber->transcriber.sampling_rate() : 0;
}
