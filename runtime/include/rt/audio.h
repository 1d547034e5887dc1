// Turns speech into text with Whisper, and resamples sound. This is the optional library rt::audio,
// which uses the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"
#include "rt/status.h"

namespace rt {

/// Samples are floats from -1 to 1, and those of the channels are interleaved.
struct SoundFormat {
  /// In hertz.
  uint32_t rate = 16000;
  uint32_t channels = 1;
};

/// Gives the mean of a stream's channels at another rate, with no shift in time. The result does
/// not depend on how the stream is cut into pieces, and a piece may end between two channels.
class Resampler {
 public:
  /// Neither rate may be more than 256 times the other.
  static Result<Resampler> create(const SoundFormat& from, uint32_t rate);

  Resampler(Resampler&& other) noexcept;
  Resampler& operator=(Resampler&& other) noexcept;
  ~Resampler();

  /// Appends to `output` as much as is known by now. A piece with a NaN, or with a sample that is
  /// far out of range, is refused whole.
  Status feed(std::span<const float> samples, std::vector<float>& output);
  /// Appends the rest, so that the output lasts as long as the input. A new stream may follow.
  Status finish(std::vector<float>& output);

 private:
  class Impl;
  explicit Resampler(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

struct SpeechSegment {
  /// In seconds from the start of the recording.
  double start = 0, end = 0;
  /// UTF-8. It is never empty, and has no spaces around it.
  std::string text;
};

struct TranscribeOptions {
  /// A code such as "de" or an English name such as "German", in any letter case. By default it is
  /// the one that the model is made for, or else is detected in the first window with speech.
  std::string language;
  /// Whether to give English, whatever is spoken.
  bool translate = false;
  /// Whether the model divides the text into segments. It always does for a recording that is
  /// longer than its window of 30 s.
  bool timestamps = false;
  /// A window gives no text if the model's probability of no speech is above this and it is unsure
  /// of its words. For a steady sound, the cube of this suffices. At 1, only silence gives none.
  float no_speech_threshold = 0.6F;
  /// Whether to keep all of a phrase that the model repeats until its context is full.
  bool keep_repetition = false;
  /// Whether the Transcript collects the text, the segments and the tokens. Turn it off for a
  /// stream that never ends.
  bool collect = true;
  /// Is given each segment once its window is decoded. It returns false to cancel, and must not
  /// use the same transcriber. What it throws ends the recording, and passes through.
  std::function<bool(const SpeechSegment& segment)> on_segment;
};

struct Transcript {
  std::string text;
  /// The code of the spoken language. Empty if it was to be detected, and nobody spoke.
  std::string language;
  std::vector<SpeechSegment> segments;
  /// With the timestamps, and without the prompts and the end tokens.
  std::vector<int64_t> tokens;
  /// Whether it stops short of the recording's end.
  bool cancelled = false;
};

/// A session of a Whisper model, which decodes greedily. It holds one window of sound, however long
/// the recording is. One thread at a time may use it, but for cancel().
class Transcriber {
 public:
  /// The model must outlive the transcriber.
  static Result<Transcriber> create(const Model& model, const SessionOptions& options = {});

  Transcriber(Transcriber&& other) noexcept;
  Transcriber& operator=(Transcriber&& other) noexcept;
  ~Transcriber();

  /// A whole recording: start(), feed() and finish() in one call.
  Result<Transcript> transcribe(std::span<const float> samples, const SoundFormat& format,
                                const TranscribeOptions& options = {});

  /// Begins a recording that comes in pieces, and drops any that was not finished.
  Status start(const SoundFormat& format, const TranscribeOptions& options = {});
  /// Takes a piece of any size, and decodes the windows that it completes. Once the recording is
  /// cancelled it gives Code::Cancelled. Any other failure ends the recording.
  Status feed(std::span<const float> samples);
  /// Decodes the rest, and ends the recording. Of one that was cancelled, it gives what there is.
  Result<Transcript> finish();

  /// Cancels the recording at the model's next operator. If none follows, it cancels the next
  /// recording. Any thread or a signal handler may call it.
  void cancel();
  /// Withdraws a cancel() that has stopped no recording yet.
  void clear_cancel();

  /// Sound at this rate needs no resampling.
  uint32_t sampling_rate() const;

 private:
  class Impl;
  explicit Transcriber(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace rt
