// Generates text with a language model. This is part of the optional library rt::text.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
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

/// The repetition penalty applies first, and the others in the order in which they stand.
struct SamplerOptions {
  /// Divides the logits. At 0 the likeliest token is always taken.
  float temperature = 0;
  /// Keeps this many of the likeliest tokens; 0 keeps all.
  size_t top_k = 0;
  /// Keeps the fewest of the likeliest tokens whose probabilities add up to this.
  float top_p = 1;
  uint64_t seed = 0;
  /// For each token that the prompt or the answer already has, divides a positive logit and
  /// multiplies a negative one, as transformers does.
  float repetition_penalty = 1;
};

/// Chooses tokens. The same options and logits give the same tokens on every CPU.
class Sampler {
 public:
  static Result<Sampler> create(const SamplerOptions& options = {});

  /// An index into `logits`. A NaN is chosen only if no logit is above minus infinity, and it is
  /// an error if all are NaN. `earlier` has the tokens so far, for the repetition penalty.
  Result<int64_t> sample(std::span<const float> logits, std::span<const int64_t> earlier = {});

 private:
  explicit Sampler(const SamplerOptions& options) : options_(options), random_(options.seed) {}
  std::span<const float> penalize(std::span<const float> logits, std::span<const int64_t> earlier);
  int64_t draw(std::span<const float> logits);

  SamplerOptions options_;
  std::mt19937_64 random_;
  std::vector<float> penalized_, probabilities_;
  std::vector<uint32_t> candidates_;
};

struct GenerateOptions {
  size_t max_tokens = 256;
  /// Whether to go on after an end token.
  bool ignore_end = false;
  /// Greedy by default. Generator::sampler_options() has the model's own.
  SamplerOptions sampler;
  /// Is given the text as it comes, in whole characters. It returns false to stop, and must not
  /// generate with the same generator. What it throws passes through, and the generator stays
  /// usable.
  std::function<bool(std::string_view piece)> on_text;
  /// For a text to continue: as in EncodeOptions.
  bool parse_special_tokens = false;
  ChatOptions chat;
  /// The text ends before the first of these that the model writes, and `on_text` is given no part
  /// of it.
  std::vector<std::string> stop;
  /// Whether to guess the next tokens where the text repeats itself, and check them in one run.
  /// That changes only the speed.
  bool prompt_lookup = true;
};

enum class StopReason : uint8_t { EndToken, MaxTokens, ContextFull, Cancelled, StopString };

struct Generation {
  std::string text;
  /// With the end token, or those of the stop string, if one came.
  std::vector<int64_t> tokens;
  StopReason stop_reason = StopReason::MaxTokens;
  /// The prompt's length, and how much of that was in the cache already.
  size_t prompt_tokens = 0, cached_tokens = 0;
  /// The time until the first token was chosen, and the time for the others.
  double prompt_seconds = 0, generation_seconds = 0;
  /// How many of the tokens were guessed, each of which saved a run.
  size_t guessed_tokens = 0;
};

/// A session of a decoder, with its tokenizer. Each call takes a whole prompt, and computes only
/// from where that departs from the tokens in the cache, so a conversation costs its new turns.
/// A prompt that does not fit the context is an error. In an encoder-decoder, such as T5, the
/// prompt goes to the encoder, and the text is the answer to it. One thread at a time may use it,
/// but for cancel().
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
  void cancel() {
    session_.cancel();
    *interrupted_ = true;
  }
  /// Withdraws a cancel() that has stopped no call yet.
  void clear_cancel() { session_.clear_cancel(); }

  /// What the model's generation_config.json asks for, to pass as GenerateOptions::sampler.
  const SamplerOptions& sampler_options() const { return sampler_options_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const Session& session() const { return session_; }

 private:
  class Answer;

  /// What an encoder-decoder has beside its decoder.
  struct Source {
    int64_t start_token = 0;
    /// The encoder's input.
    PortInfo ids;
  };

  Generator(const Model& model, Session session, Tokenizer tokenizer, SamplerOptions sampling,
            std::optional<Source> source);
  static Result<std::optional<Source>> find_source(const Model& model, Session& session);

  Result<Generation> generate(std::span<const int64_t> prompt, std::optional<int64_t> end_of_turn,
                              TextStream stream, const GenerateOptions& options);
  /// Runs the encoder, and leaves the decoder selected even if that fails.
  Status encode(std::span<const int64_t> prompt, const Source& source);
  /// One run, which adds a token to the answer, and another for each guess that was right.
  Status advance(Answer& answer, std::span<const int64_t> guesses);
  /// Cuts the cache back to what it shares with the prompt, but for the prompt's last token.
  void keep_shared_start(std::span<const int64_t> prompt);
  /// Adds tokens to the cache, and gives the logits that follow each of the last `rows`.
  Result<std::span<const float>> feed(std::span<const int64_t> ids, size_t rows);

  Session session_;
  Tokenizer tokenizer_;
  Result<ChatFormat> chat_format_;
  std::optional<Source> source_;
  /// The most tokens of the cache, of one run, and of a prompt.
  size_t context_, chunk_, longest_prompt_;
  std::string_view bos_token_;
  std::vector<int64_t> end_ids_, cached_;
  SamplerOptions sampler_options_;
  bool can_guess_;
  /// Tells of a cancel() between the tokens of one run. It is on the heap so that this can move.
  std::unique_ptr<std::atomic<bool>> interrupted_ = std::make_unique<std::atomic<bool>>(false);
};

}  // namespace rt
