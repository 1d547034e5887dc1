// Generates text with a language model. This is part of the optional library rt::text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/chat.h"
#include "rt/model.h"
#include "rt/session.h"
#include "rt/status.h"
#include "rt/text.h"

namespace rt {

/// These apply in the order in which they stand.
struct SamplerOptions {
  /// Divides the logits. At 0 the likeliest token is always taken.
  float temperature = 0;
  /// Keeps this many of the likeliest tokens; 0 keeps all.
  size_t top_k = 0;
  /// Keeps the fewest of the likeliest tokens whose probabilities add up to this.
  float top_p = 1;
  uint64_t seed = 0;
};

/// Chooses tokens. The same options and logits give the same tokens on every CPU.
class Sampler {
 public:
  static Result<Sampler> create(const SamplerOptions& options = {});

  /// An index into `logits`. A NaN is chosen only if no logit is above minus infinity, and it is
  /// an error if all are NaN.
  Result<int64_t> sample(std::span<const float> logits);

 private:
  explicit Sampler(const SamplerOptions& options) : options_(options), random_(options.seed) {}
  int64_t draw(std::span<const float> logits);

  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<float> probabilities_;
  std::vector<uint32_t> candidates_;
};

struct GenerateOptions {
  size_t max_tokens = 256;
  /// Whether to go on after an end token.
  bool ignore_end = false;
  SamplerOptions sampler;
  /// Is given the text as it comes, in whole characters. It returns false to stop, and must not
  /// generate with the same generator. What it throws passes through, and the generator stays
  /// usable.
  std::function<bool(std::string_view piece)> on_text;
  /// For a text to continue: as in EncodeOptions.
  bool parse_special_tokens = false;
  ChatOptions chat;
};

enum class StopReason : uint8_t { EndToken, MaxTokens, ContextFull, Cancelled };

struct Generation {
  std::string text;
  /// With the end token, if one came.
  std::vector<int64_t> tokens;
  StopReason stop_reason = StopReason::MaxTokens;
  /// The prompt's length, and how much of that was in the cache already.
  size_t prompt_tokens = 0, cached_tokens = 0;
  /// The time until the first token was chosen, and the time for the others.
  double prompt_seconds = 0, generation_seconds = 0;
};

/// A session of a decoder, with its tokenizer. Each call takes a whole prompt, and computes only
/// from where that departs from the tokens in the cache, so a conversation costs its new turns.
/// A prompt that does not fit the context is an error. One thread at a time may use it, but for
/// cancel().
class Generator {
 public:
  /// The model must outlive the generator.
  static Result<Generator> create(const Model& model, const SessionOptions& options = {});

  /// Continues a text.
  Result<Generation> complete(std::string_view text, const GenerateOptions& options = {});
  Result<Generation> complete(std::span<const int64_t> ids, const GenerateOptions& options = {});
  /// Answers the last message, by the model's chat template.
  Result<Generation> chat(std::span<const ChatMessage> messages,
                          const GenerateOptions& options = {});

  /// Makes the call in progress, even amid its prompt, return what it has with
  /// StopReason::Cancelled. If it comes too late for that, or between calls, it stops the next one.
  /// Any thread or a signal handler may call it.
  void cancel() { session_.cancel(); }
  /// Withdraws a cancel() that has stopped no call yet.
  void clear_cancel() { session_.clear_cancel(); }

  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Session& session() const { return session_; }

 private:
  Generator(const Model& model, Session session, Tokenizer tokenizer);

  Result<Generation> generate(std::span<const int64_t> prompt, std::optional<int64_t> end_of_turn,
                              TextStream stream, const GenerateOptions& options);
  /// Cuts the cache back to what it shares with the prompt, but for the prompt's last token.
  void keep_shared_start(std::span<const int64_t> prompt);
  /// Adds tokens to the cache, and gives the logits that follow them.
  Result<std::span<const float>> feed(std::span<const int64_t> ids);

  Session session_;
  Tokenizer tokenizer_;
  Result<ChatFormat> chat_format_;
  size_t context_, chunk_;
  std::string_view bos_token_;
  std::vector<int64_t> end_ids_, cached_;
};

}  // namespace rt
