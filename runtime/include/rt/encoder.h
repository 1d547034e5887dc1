// Embeddings, classes, entities and answers from a text encoder such as BERT. This is part of the
// optional library rt::text, which uses the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rt/model.h"
#include "rt/session.h"
#include "rt/status.h"
#include "rt/text.h"

namespace rt {

namespace text {
class EncoderModel;
}

/// What a model's outputs are for. Each is named after the call of Encoder that it serves.
enum class TextTask : uint8_t { Embed, Classify, FindEntities, Answer, FillMasks };

struct TextEmbedding {
  std::vector<float> values;
  /// How many tokens did not fit the model, and were left out.
  size_t truncated = 0;
};

/// A class, or a token of the vocabulary.
struct TextLabel {
  size_t index = 0;
  std::string name;
  float score = 0;
};

struct TextClasses {
  /// All of them, the best first. A score is a probability, except in a model for regression.
  std::vector<TextLabel> labels;
  size_t truncated = 0;
};

/// An entity or an answer.
struct TextSpan {
  /// The bytes of the text.
  size_t begin = 0, end = 0;
  /// An entity's type, such as "PER". Empty for an answer.
  std::string label;
  /// A probability.
  float score = 0;
};

struct MaskFill {
  /// The bytes of the mask in the text.
  size_t begin = 0, end = 0;
  /// The likeliest first, with their probabilities.
  std::vector<TextLabel> tokens;
};

struct RankedText {
  /// Among the documents that were given.
  size_t index = 0;
  float score = 0;
  size_t truncated = 0;
};

/// A session of an encoder, with its tokenizer. Texts are UTF-8, and a special token that one
/// spells is ordinary characters. A call that does not suit the model fails, and names one that
/// does. The model must outlive this, and one thread at a time may use it.
class Encoder {
 public:
  /// It takes a conversion of a hub folder, and any other model that has a tokenizer and the names
  /// that transformers gives to inputs and outputs.
  static Result<Encoder> create(const Model& model, const SessionOptions& options = {});

  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;
  ~Encoder();

  TextTask task() const;
  /// The most tokens that the model reads at once, markers included.
  size_t max_tokens() const;
  /// For Session::cancel().
  Session& session();

  // These three leave out the tokens beyond max_tokens(), and say how many those were.

  /// The model's own vector for a text, or without one the mean of its tokens' states. The model's
  /// prompt of that name, such as "query", goes before the text; without a name, its default one.
  Result<TextEmbedding> embed(std::string_view text, std::string_view prompt_name = {});
  /// Of one text, or of a pair such as a premise and a hypothesis.
  Result<TextClasses> classify(std::string_view text, std::optional<std::string_view> pair = {});
  /// All documents, the best match first. A cross-encoder reads each together with the query. An
  /// embedding model compares their vectors.
  Result<std::vector<RankedText>> rerank(std::string_view query,
                                         std::span<const std::string_view> documents);

  // These three read a text of any length, in windows that overlap.

  /// In the order of the text. A word takes the label of its first token.
  Result<std::vector<TextSpan>> find_entities(std::string_view text);
  /// Up to `top` places in the context that answer the question, the best first.
  Result<std::vector<TextSpan>> answer(std::string_view question, std::string_view context,
                                       size_t top = 1);
  /// The `top` tokens for each place where the text spells the mask token, such as [MASK].
  Result<std::vector<MaskFill>> fill_masks(std::string_view text, size_t top = 5);

 private:
  explicit Encoder(std::unique_ptr<text::EncoderModel> model);

  std::unique_ptr<text::EncoderModel> model_;
};

}  // namespace rt
