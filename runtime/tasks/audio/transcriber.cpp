#include <optional>
#include <utility>

#include "rt/audio.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/audio/recording.h"
#include "runtime/tasks/text/heap.h"

namespace rt {

class Transcriber::Impl {
 public:
  explicit Impl(audio::Whisper model) : whisper(std::move(model)) {}

  /// Takes the recording out for the length of a call. So a callback finds none to disturb, and
  /// whatever fails or throws leaves none behind.
  Result<audio::Recording> take_recording() {
    RT_REQUIRE(recording.has_value(), "no recording is in progress; start one first");
    return *std::exchange(recording, std::nullopt);
  }

  audio::Whisper whisper;
  std::optional<audio::Recording> recording;
};

Transcriber::Transcriber(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Transcriber::Transcriber(Transcriber&& other) noexcept = default;
Transcriber& Transcriber::operator=(Transcriber&& other) noexcept = default;
Transcriber::~Transcriber() = default;

Result<Transcriber> Transcriber::create(const Model& model, const SessionOptions& options) {
  return text::using_heap([&]() -> Result<Transcriber> {
    Result<audio::Whisper> whisper = audio::Whisper::create(model, options);
    RT_TRY(whisper.status());
    return Transcriber(std::make_unique<Impl>(std::move(*whisper)));
  });
}

Result<Transcript> Transcriber::transcribe(std::span<const float> samples,
                                           const SoundFormat& format,
                                           const TranscribeOptions& options) {
  RT_TRY(start(format, options));
  if (const Status status = feed(samples); status.code() != Code::Cancelled) RT_TRY(status);
  return finish();
}

Status Transcriber::start(const SoundFormat& format, const TranscribeOptions& options) {
  impl_->recording.reset();
  return text::using_heap([&]() -> Status {
    Result<audio::Recording> recording = audio::Recording::create(impl_->whisper, format, options);
    if (recording.ok()) impl_->recording = std::move(*recording);
    return recording.status();
  });
}

Status Transcriber::feed(std::span<const float> samples) {
  Result<audio::Recording> recording = impl_->take_recording();
  RT_TRY(recording.status());
  const Status status = text::using_heap([&] { return recording->feed(samples); });
  if (status.ok() || status.code() == Code::Cancelled) impl_->recording = std::move(*recording);
  return status;
}

Result<Transcript> Transcriber::finish() {
  Result<audio::Recording> recording = impl_->take_recording();
  RT_TRY(recording.status());
  return text::using_heap([&] { return recording->finish(); });
}

void Transcriber::cancel() { impl_->whisper.session().cancel(); }
void Transcriber::clear_cancel() { impl_->whisper.session().clear_cancel(); }
uint32_t Transcriber::sampling_rate() const { return impl_->whisper.settings().rate; }

}  // namespace rt
