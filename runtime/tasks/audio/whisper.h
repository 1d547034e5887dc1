// Runs Whisper on one window of sound, and chooses its tokens by the rules of transformers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rt/session.h"
#include "rt/text.h"
#include "runtime/tasks/audio/settings.h"

namespace rt::audio {

struct Prompt {
  /// One of Settings::languages, unless there are none.
  std::string language;
  bool translate = false, timestamps = false;
};

/// A window, and what the features need to know of the recording around it.
struct Excerpt {
  /// From the start of the window. There are at least a window and a margin, unless the recording
  /// ends first.
  std::span<const float> samples;
  /// A margin of those before it, or fewer near the recording's start.
  std::span<const float> before;
  /// The highest Impression::peak so far.
  float peak = 0;
};

/// What the model makes of a window before it is prompted.
struct Impression {
  /// Of the features, as a decimal logarithm.
  float peak = 0;
  /// The probability that nobody speaks.
  float no_speech = 0;
  /// The likeliest of Settings::languages, if there are any.
  std::string language;
};

struct Decoded {
  /// Without the prompt and the end token.
  std::vector<size_t> tokens;
  /// Whether the end token came before the context was full.
  bool ended = false;
  /// The mean over the tokens and the end token, if it was asked for.
  double log_probability = 0;
};

class Whisper {
 public:
  static Result<Whisper> create(const Model& model, const SessionOptions& options);

  /// Runs the encoder, and the decoder on the start token.
  Result<Impression> listen(const Excerpt& excerpt);
  /// Goes on from listen().
  Result<Decoded> decode(const Prompt& prompt, bool with_probability);

  const Settings& settings() const { return settings_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  Session& session() { return session_; }

 private:
  Whisper(Session session, Tokenizer tokenizer, Settings settings);

  /// Gives the peak.
  Result<float> encode(const Excerpt& excerpt);
  /// Adds tokens to the cache, and puts the logits that follow them into `scores_`.
  Status feed(std::span<const size_t> tokens);
  void forbid(size_t first, size_t last);
  void apply_timestamp_rules(std::span<const size_t> tokens);
  /// Of `scores`, which may be the end of `scores_`. Valid until the next call.
  std::span<const float> softmax(std::span<const float> scores, bool logarithm);

  Session session_;
  Tokenizer tokenizer_;
  Settings settings_;
  std::vector<float> scores_, probabilities_;
};

}  // namespace rt::audio
