#include "runtime/tasks/audio/recording.h"

#include <algorithm>
#include <utility>

#include "runtime/core/base/error.h"
#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/audio/activity.h"
#include "runtime/tasks/audio/languages.h"

namespace rt::audio {
namespace {

/// A long piece is resampled this many samples at a time, so that it is never copied whole.
constexpr size_t kSlice = 4096;
/// The mean log probability below which Whisper counts as unsure, as OpenAI chose it.
constexpr double kUnsure = -1;

Status cancelled() { return {Code::Cancelled, "the recording was cancelled"}; }

std::string trimmed(const std::string& text) {
  constexpr char kSpaces[] = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

Result<Prompt> prompt_for(const Settings& settings, const TranscribeOptions& options) {
  const std::string& typed =
      options.language.empty() ? settings.default_language : options.language;
  Prompt prompt = {.language = language_code(typed),
                   .translate = options.translate || settings.default_translate,
                   .timestamps = options.timestamps || settings.default_timestamps};
  const std::string_view shown = std::string_view(typed).substr(0, 40);
  if (settings.languages.empty()) {
    RT_REQUIRE(typed.empty() || prompt.language == "en",
               "this model knows only English, not '{}'; use one without .en in its name", shown);
    RT_REQUIRE(!prompt.translate,
               "this model knows only English, and cannot translate; use one without .en in its "
               "name");
    prompt.language = "en";
    return prompt;
  }
  RT_REQUIRE(typed.empty() || settings.languages.contains(prompt.language),
             "the model knows no language '{}'; give a code such as {} or an English name, or give "
             "none to have it detected",
             shown, settings.languages.contains("en") ? "en" : settings.languages.begin()->first);
  return prompt;
}

}  // namespace

Recording::Recording(Whisper& whisper, Resampler resampler, TranscribeOptions options,
                     Prompt prompt)
    : whisper_(&whisper),
      resampler_(std::move(resampler)),
      options_(std::move(options)),
      prompt_(std::move(prompt)) {
  pending_.reserve(whisper.settings().window + 4 * kSlice);
}

Result<Recording> Recording::create(Whisper& whisper, const SoundFormat& format,
                                    const TranscribeOptions& options) {
  const StandardFloatMode mode;
  RT_REQUIRE(options.no_speech_threshold >= 0 && options.no_speech_threshold <= 1,
             "the no-speech threshold must be a number from 0 to 1");
  Result<Prompt> prompt = prompt_for(whisper.settings(), options);
  RT_TRY(prompt.status());
  Result<Resampler> resampler = Resampler::create(format, whisper.settings().rate);
  RT_TRY(resampler.status());
  return Recording(whisper, std::move(*resampler), options, std::move(*prompt));
}

Status Recording::feed(std::span<const float> samples) {
  if (transcript_.cancelled) return cancelled();
  const Settings& settings = whisper_->settings();
  while (!samples.empty()) {
    const std::span<const float> slice = samples.first(std::min(samples.size(), kSlice));
    samples = samples.subspan(slice.size());
    RT_TRY(resampler_.feed(slice, pending_));
    // A window waits for its margin, and for a frame that shows that it is not the only one.
    const size_t awaited = std::max(settings.margin, settings.samples_per_frame());
    while (pending_.size() >= settings.window + awaited) {
      longer_than_window_ = true;
      RT_TRY(note(advance()));
    }
  }
  return {};
}

Result<Transcript> Recording::finish() {
  if (!transcript_.cancelled) {
    const Status status = note(decode_rest());
    if (!transcript_.cancelled) RT_TRY(status);
  }
  transcript_.text = trimmed(transcript_.text);
  if (transcript_.language.empty()) transcript_.language = prompt_.language;
  return std::move(transcript_);
}

Status Recording::decode_rest() {
  RT_TRY(resampler_.finish(pending_));
  const Settings& settings = whisper_->settings();
  const size_t frame = settings.samples_per_frame();
  if (pending_.size() >= settings.window + frame) longer_than_window_ = true;
  // transformers pads the samples of a short recording, but the features of a long one.
  if (!longer_than_window_) {
    padding_ = settings.window - std::min(pending_.size(), settings.window);
    pending_.resize(settings.window);
  }
  while (pending_.size() >= padding_ + frame) RT_TRY(advance());
  return {};
}

Status Recording::advance() {
  const Settings& settings = whisper_->settings();
  const auto window = std::span(pending_).first(std::min(pending_.size(), settings.window));
  const size_t heard = std::min(pending_.size() - padding_, window.size());
  const Result<std::vector<size_t>> tokens = recognize(heard);
  RT_TRY(tokens.status());
  const Division division = divide(*tokens, settings.first_timestamp());
  for (const TokenSegment& segment : division.segments) RT_TRY(deliver(segment, heard));
  const uint64_t resume = uint64_t{division.resume.value_or(0)} * settings.samples_per_step();
  // To resume at the very start would decode the same window for ever.
  const auto done = static_cast<std::ptrdiff_t>(
      resume > 0 ? std::min<uint64_t>(resume, window.size()) : window.size());
  const auto margin = static_cast<std::ptrdiff_t>(settings.margin);
  before_.insert(before_.end(), pending_.begin() + (done - std::min(done, margin)),
                 pending_.begin() + done);
  before_.erase(before_.begin(), before_.end() - std::min(std::ssize(before_), margin));
  pending_.erase(pending_.begin(), pending_.begin() + done);
  position_ += done;
  return {};
}

Result<std::vector<size_t>> Recording::recognize(size_t heard) {
  const StandardFloatMode mode;
  const Activity activity =
      activity_of(std::span(pending_).first(heard), whisper_->settings().rate);
  if (activity == Activity::Silent) return std::vector<size_t>();
  const Result<Impression> impression = whisper_->listen({pending_, before_, peak_});
  RT_TRY(impression.status());
  peak_ = std::max(peak_, impression->peak);
  const float threshold = options_.no_speech_threshold;
  // Whisper gives loud hiss a probability of no speech of only about 0.4.
  if (activity == Activity::Steady && impression->no_speech > threshold * threshold * threshold) {
    return std::vector<size_t>();
  }
  const bool doubtful = impression->no_speech > threshold;

  Prompt prompt = prompt_;
  if (prompt.language.empty()) prompt.language = impression->language;
  if (longer_than_window_) prompt.timestamps = true;
  Result<Decoded> decoded = whisper_->decode(prompt, doubtful);
  RT_TRY(decoded.status());
  if (doubtful && decoded->log_probability < kUnsure) return std::vector<size_t>();
  if (!options_.keep_repetition) {
    const size_t echoes = count_echoes(decoded->tokens, whisper_->settings().first_timestamp());
    // Whisper is sure of a loop, even of one that it made up from noise.
    if (doubtful && (echoes > 0 || !decoded->ended)) return std::vector<size_t>();
    if (!decoded->ended) decoded->tokens.resize(decoded->tokens.size() - echoes);
  }
  transcript_.language = prompt.language;
  if (!doubtful) prompt_.language = prompt.language;
  return std::move(decoded->tokens);
}

Status Recording::deliver(const TokenSegment& segment, size_t heard) {
  const Settings& settings = whisper_->settings();
  std::vector<int64_t> words;
  for (const size_t token : segment.tokens) {
    if (token < settings.end) words.push_back(static_cast<int64_t>(token));
    if (options_.collect) transcript_.tokens.push_back(static_cast<int64_t>(token));
  }
  const Result<std::string> text = whisper_->tokenizer().decode(words);
  RT_TRY(text.status());
  if (options_.collect) transcript_.text += *text;

  const auto seconds = [&](std::optional<size_t> step) {
    const StandardFloatMode mode;
    const uint64_t offset = step ? uint64_t{*step} * settings.samples_per_step() : heard;
    return static_cast<double>(position_ + std::min<uint64_t>(offset, heard)) / settings.rate;
  };
  SpeechSegment spoken = {seconds(segment.start), seconds(segment.end), trimmed(*text)};
  if (spoken.text.empty()) return {};
  spoken.end = std::max(spoken.start, spoken.end);
  if (options_.collect) transcript_.segments.push_back(spoken);
  return !options_.on_segment || options_.on_segment(spoken) ? Status() : cancelled();
}

Status Recording::note(const Status& status) {
  if (status.code() == Code::Cancelled) transcript_.cancelled = true;
  return status;
}

}  // namespace rt::audio
