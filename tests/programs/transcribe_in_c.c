/* Transcribes the floats on standard input with rt/rt_audio.h, and prints the segments as they come
 * and then the transcript.
 * Usage: transcribe_in_c MODEL.rtm RATE CHANNELS PIECE SEGMENTS
 * PIECE is how many floats go into one call, or 0 for all. It cancels after SEGMENTS, and at 0
 * before it starts. A model of "-" only resamples to 16 kHz, and writes floats. */
#include <inttypes.h>
#include <rt/rt_audio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rt_error error;
static float samples[1 << 22];

static void check(rt_code code) {
  if (code == RT_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

static bool print_segment(void* user, const rt_speech_segment* segment) {
  printf("%.3f %.3f %zu\n", segment->start, segment->end, segment->text_length);
  return --*(long*)user > 0;
}

static void resample(rt_sound_format format, size_t count, size_t piece) {
  rt_resampler* resampler = NULL;
  check(rt_resampler_create(format, 16000, &resampler, &error));
  const float* output = NULL;
  size_t given = 0;
  for (size_t done = 0; done < count; done += piece) {
    const size_t size = count - done < piece ? count - done : piece;
    check(rt_resampler_feed(resampler, samples + done, size, &output, &given, &error));
    if (given > 0) fwrite(output, sizeof(float), given, stdout);
  }
  check(rt_resampler_finish(resampler, &output, &given, &error));
  if (given > 0) fwrite(output, sizeof(float), given, stdout);
  rt_resampler_destroy(resampler);
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  const rt_sound_format format = {(uint32_t)strtoul(argv[2], NULL, 10),
                                  (uint32_t)strtoul(argv[3], NULL, 10)};
  const size_t piece = strtoul(argv[4], NULL, 10);
  long segments = strtol(argv[5], NULL, 10);
  const size_t count = fread(samples, sizeof(float), sizeof(samples) / sizeof(float), stdin);
  if (strcmp(argv[1], "-") == 0) {
    resample(format, count, piece > 0 ? piece : count);
    return 0;
  }

  rt_model* model = NULL;
  rt_transcriber* transcriber = NULL;
  check(rt_model_open(argv[1], NULL, &model, &error));
  check(rt_transcriber_create(model, NULL, &transcriber, &error));
  if (segments == 0) rt_transcriber_cancel(transcriber);
  const rt_transcribe_options options = {.on_segment = print_segment, .user = &segments};
  rt_transcript transcript;
  if (piece == 0) {
    check(rt_transcriber_transcribe(transcriber, samples, count, format, &options, &transcript,
                                    &error));
  } else {
    check(rt_transcriber_start(transcriber, format, &options, &error));
    for (size_t done = 0; done < count; done += piece) {
      const size_t size = count - done < piece ? count - done : piece;
      const rt_code code = rt_transcriber_feed(transcriber, samples + done, size, &error);
      if (code != RT_CANCELLED) check(code);
    }
    check(rt_transcriber_finish(transcriber, &transcript, &error));
  }
  printf("%s %zu", transcript.cancelled ? "cancelled" : "whole", transcript.segment_count);
  for (size_t i = 0; i < transcript.token_count; ++i) printf(" %" PRId64, transcript.tokens[i]);
  putchar('\n');
  rt_transcriber_destroy(transcriber);
  rt_model_close(model);
  return 0;
}
