// What a Whisper model's ports and metadata say about how to decode with it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rt/model.h"
#include "rt/text.h"

namespace rt::audio {

/// Whisper's timestamps count in steps of 20 ms, which is two frames of its features.
inline constexpr uint32_t kStepsPerSecond = 50;

/// Every token in here is below `vocabulary`.
struct Settings {
  uint32_t rate = 0;
  /// In samples. The encoder takes a window with a margin on each side.
  size_t window = 0, margin = 0;
  /// The most tokens of a window, and of one run of the decoder.
  size_t context = 0, chunk = 0;
  size_t vocabulary = 0;

  size_t start = 0, end = 0, no_timestamps = 0;
  /// By their codes. It is empty for a model of English alone, whose prompt has no task either.
  std::map<std::string, size_t> languages;
  size_t transcribe = 0, translate = 0;
  /// Tokens that are never chosen, and those that cannot come first.
  std::vector<size_t> suppressed, suppressed_at_start;
  /// In steps.
  std::optional<size_t> latest_first_timestamp;
  /// What a fine-tuned model does unless it is told otherwise.
  std::string default_language;
  bool default_translate = false, default_timestamps = false;

  size_t no_speech() const { return no_timestamps - 1; }
  /// It stands for 0 s, and all tokens after it are timestamps too.
  size_t first_timestamp() const { return no_timestamps + 1; }
  size_t samples_per_step() const { return rate / kStepsPerSecond; }
  size_t samples_per_frame() const { return samples_per_step() / 2; }
};

/// Fails unless the model is one that turns speech into text.
Status check_takes_speech(const Model& model);
/// `encoder` and `decoder` are the two graphs of one file.
Result<Settings> read_settings(const Model& encoder, const Model& decoder,
                               const Tokenizer& tokenizer);

}  // namespace rt::audio
