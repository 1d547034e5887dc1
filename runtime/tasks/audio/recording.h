// Moves Whisper's window along one recording. Each window starts where the last finished segment
// ends, so only the sound from there on is kept.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "rt/audio.h"
#include "runtime/tasks/audio/segments.h"
#include "runtime/tasks/audio/whisper.h"

namespace rt::audio {

class Recording {
 public:
  /// `whisper` must outlive it.
  static Result<Recording> create(Whisper& whisper, const SoundFormat& format,
                                  const TranscribeOptions& options);

  /// As in Transcriber.
  Status feed(std::span<const float> samples);
  Result<Transcript> finish();

 private:
  Recording(Whisper& whisper, Resampler resampler, TranscribeOptions options, Prompt prompt);

  Status decode_rest();
  /// Decodes the window at the start of `pending_`, and moves past what that has dealt with.
  Status advance();
  /// The tokens of the window, which are none if it holds no speech. The first `heard` of its
  /// samples are not padding.
  Result<std::vector<size_t>> recognize(size_t heard);
  Status deliver(const TokenSegment& segment, size_t heard);
  /// Notes whether it is a cancellation.
  Status note(const Status& status);

  Whisper* whisper_;
  Resampler resampler_;
  TranscribeOptions options_;
  /// Its language is empty until it is known.
  Prompt prompt_;
  /// At the model's rate. The last `padding_` samples are no part of the recording.
  std::vector<float> pending_;
  size_t padding_ = 0;
  /// How many samples came before those, and the last margin of them.
  uint64_t position_ = 0;
  std::vector<float> before_;
  /// Of the features so far.
  float peak_ = -std::numeric_limits<float>::infinity();
  bool longer_than_window_ = false;
  Transcript transcript_;
};

}  // namespace rt::audio
