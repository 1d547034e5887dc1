// Writes a conversation in the form that a model was trained on. This is part of the optional
// library rt::text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rt/status.h"
#include "rt/text.h"

namespace rt {

namespace text {
struct ChatTemplate;
}

struct ChatMessage {
  /// "system", "user", "assistant", "tool", or another that the template names.
  std::string role;
  std::string content;
  /// Empty, or a JSON object of further fields as transformers takes them, such as "tool_calls".
  /// A "content" in it replaces the one above.
  std::string fields = {};
};

struct ChatOptions {
  /// Empty, or a JSON object of variables for the template, such as {"enable_thinking": false} or
  /// {"tools": [...]}.
  std::string variables;
  /// Whether to end with the opening of the assistant's answer.
  bool add_generation_prompt = true;
};

/// Runs a model's chat template as transformers does. Copies are cheap, and any number of threads
/// may share one.
class ChatFormat {
 public:
  /// Reads the Jinja text of a template. A filter or a method that librt lacks is an error, by
  /// name, only for a conversation that reaches it.
  static Result<ChatFormat> from_template(std::string_view jinja, std::string_view bos_token,
                                          std::string_view eos_token = {});
  /// A model's template, with its special tokens. It does not refer to the model afterwards.
  static Result<ChatFormat> from_model(const Model& model);

  /// The ids of the prompt. Only the template's own text gives special tokens: in a message or a
  /// variable they are ordinary characters. So is a tag such as <tool_call> that the template
  /// uses, unless the assistant wrote it. A prompt of more tokens than `context` is an error.
  Result<std::vector<int64_t>> encode(const Tokenizer& tokenizer,
                                      std::span<const ChatMessage> messages,
                                      const ChatOptions& options = {},
                                      size_t context = std::numeric_limits<size_t>::max()) const;
  /// The prompt as text, to show or to log: it no longer says who wrote a special token.
  Result<std::string> prompt(std::span<const ChatMessage> messages,
                             const ChatOptions& options = {}) const;
  /// The token with which the assistant ends its answer. Empty if the template writes none.
  std::string_view end_of_turn() const;

 private:
  explicit ChatFormat(std::shared_ptr<const text::ChatTemplate> chat)
      : template_(std::move(chat)) {}

  std::shared_ptr<const text::ChatTemplate> template_;
};

}  // namespace rt
