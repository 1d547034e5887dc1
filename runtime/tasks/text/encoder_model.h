#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/encoder.h"
#include "runtime/tasks/text/token_inputs.h"

namespace rt::text {

/// Numbers that a run gave for its text, valid until the next run.
struct Rows {
  std::span<const float> values;
  size_t columns = 0;

  std::span<const float> operator[](size_t row) const {
    return values.subspan(row * columns, columns);
  }
};

/// Runs an encoder on tokens. It knows the model's ports, and checks all that it reads from them.
class EncoderModel {
 public:
  static Result<EncoderModel> create(const Model& model, const SessionOptions& options);

  TextTask task() const { return task_; }
  /// Fails unless the model serves this task, and then tells what it does serve.
  Status require(TextTask task) const;
  size_t max_tokens() const { return max_tokens_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  Session& session() { return session_; }
  std::optional<std::string_view> metadata(std::string_view key) const {
    return session_.model().metadata(key);
  }
  bool has_output(std::string_view name) const { return session_.model().find_output(name).ok(); }
  /// A class without a name is called as in transformers, such as "LABEL_3".
  std::string label(size_t index) const;

  /// The first `prompt` tokens stay out of a pooling that has its own mask.
  Status run(Encoding encoding, size_t prompt = 0);
  /// Of the last run: an output [batch, columns] as one row.
  Result<Rows> text_output(std::string_view name) const;
  /// An output [batch, tokens, columns] or [batch, tokens], as a row for each token.
  Result<Rows> token_output(std::string_view name) const;
  /// The outputs that hold the logits and the states of the tokens, if there are any.
  std::string_view logits() const { return logits_; }
  std::string_view states() const { return states_; }

 private:
  EncoderModel(Tokenizer tokenizer, Session session)
      : tokenizer_(std::move(tokenizer)), session_(std::move(session)) {}
  Status read_inputs(const Model& model);
  Status read_outputs(const Model& model);
  Result<Rows> first_rows(std::string_view name, bool by_token) const;

  Tokenizer tokenizer_;
  Session session_;
  TextTask task_ = TextTask::Embed;
  std::vector<TokenInput> inputs_;
  std::vector<std::string_view> labels_;
  std::string_view logits_, states_;
  size_t batch_ = 1, min_tokens_ = 1, max_tokens_ = 0;
  /// Of the last run, without padding.
  size_t tokens_ = 0;
};

/// These give the same bits on every CPU.
std::vector<float> softmax(std::span<const float> logits);
float sigmoid(float x);

/// The places of the `top` highest scores, the highest first. Of equal ones, the earlier is first.
std::vector<size_t> best_places(std::span<const float> scores, size_t top);

}  // namespace rt::text
