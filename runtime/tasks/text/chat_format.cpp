#include <array>
#include <utility>

#include "rt/chat.h"
#include "rt/model.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/conversation.h"
#include "runtime/tasks/text/encode.h"
#include "runtime/tasks/text/encode_prompt.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/jinja/evaluator.h"
#include "runtime/tasks/text/special_tokens.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {

struct text::ChatTemplate {
  jinja::Node root;
  /// Its text and its strings, each between two zeros.
  std::string literals = std::string(1, '\0');
  /// Such as bos_token.
  jinja::Dict special_tokens;
  std::string end_of_turn;
};

namespace {

using text::ChatTemplate;
using text::jinja::Author;
using text::jinja::Text;
using text::jinja::Value;
using SpecialTokens = std::vector<std::pair<std::string_view, std::string_view>>;

constexpr size_t kMaxTemplateBytes = 1 << 20;
// The limits of a run: a fixed part, and a part for each byte of the conversation.
constexpr uint64_t kSteps = 20'000'000, kStepsPerByte = 64;
constexpr uint64_t kTextBytes = 1 << 22, kTextBytesPerByte = 16;

Status refusal(std::string_view reason) {
  return error(Code::Unsupported,
               "the model's chat template cannot be run: {}; check the messages, or write the "
               "prompt yourself and have its special tokens parsed",
               {text::start_of(reason, 160)});
}

Result<Text> render(const ChatTemplate& chat, std::span<const ChatMessage> messages,
                    const ChatOptions& options) {
  uint64_t bytes = options.variables.size();
  for (const ChatMessage& message : messages) {
    bytes += message.role.size() + message.content.size() + message.fields.size();
  }
  try {
    text::jinja::Dict variables = chat.special_tokens;
    RT_TRY(text::add_conversation(messages, options, chat.literals, variables));
    return text::jinja::render(
        chat.root, variables,
        {kSteps + kStepsPerByte * bytes, kTextBytes + kTextBytesPerByte * bytes});
  } catch (const text::jinja::Rejection& rejection) {
    return error(Code::InvalidArgument, "the model's chat template rejects the conversation: {}",
                 {rejection.what()});
  } catch (const text::jinja::Fault& fault) {
    return refusal(fault.what());
  }
}

void collect_literals(const text::jinja::Node& node, std::string& literals) {
  if (node.constant.is(text::jinja::Kind::String)) (literals += node.constant.bytes()) += '\0';
  for (const text::jinja::Node& child : node.children) collect_literals(child, literals);
}

/// The tag that the template writes after the last answer of a conversation.
std::string find_end_of_turn(const ChatTemplate& chat) {
  const std::array<ChatMessage, 2> turns = {{{"user", "Hello"}, {"assistant", "Hi"}}};
  const Result<Text> prompt = render(chat, turns, {.add_generation_prompt = false});
  if (!prompt.ok()) return {};
  size_t end = prompt->size();
  while (end > 0 && prompt->author(end - 1) != Author::Assistant) --end;
  if (end == 0) return {};
  return std::string(text::leading_tag(text::trim(prompt->bytes().substr(end), text::pop_front)));
}

Result<std::shared_ptr<const ChatTemplate>> read_template(std::string_view jinja,
                                                          const SpecialTokens& tokens) {
  if (jinja.size() > kMaxTemplateBytes) return refusal("it has more than 1 MB");
  if (text::find_invalid_utf8(jinja)) return refusal("it is not UTF-8");
  auto chat = std::make_shared<ChatTemplate>();
  for (const auto& [name, token] : tokens) {
    if (text::find_invalid_utf8(token)) return refusal("a special token is not UTF-8");
    // Many templates add bos_token to a string, which fails if it is undefined.
    if (token.empty() && name != "bos_token") continue;
    chat->special_tokens.emplace_back(Value::string(name, Author::Template),
                                      Value::string(token, Author::Template));
    (chat->literals += token) += '\0';
  }
  try {
    chat->root = text::jinja::parse(jinja);
  } catch (const text::jinja::Fault& fault) {
    return refusal(fault.what());
  }
  collect_literals(chat->root, chat->literals);
  chat->end_of_turn = find_end_of_turn(*chat);
  return std::shared_ptr<const ChatTemplate>(std::move(chat));
}

}  // namespace

Result<ChatFormat> ChatFormat::from_template(std::string_view jinja, std::string_view bos_token,
                                             std::string_view eos_token) {
  return text::using_heap([&]() -> Result<ChatFormat> {
    auto chat = read_template(jinja, {{"bos_token", bos_token}, {"eos_token", eos_token}});
    RT_TRY(chat.status());
    return ChatFormat(std::move(*chat));
  });
}

Result<ChatFormat> ChatFormat::from_model(const Model& model) {
  const auto jinja = model.metadata("chat_template");
  RT_REQUIRE(jinja, "the model has no chat template; give it plain text, or use an instruct model");
  return text::using_heap([&]() -> Result<ChatFormat> {
    SpecialTokens tokens;
    for (const char* name : text::kSpecialTokenNames) {
      tokens.emplace_back(name, model.metadata(name).value_or(""));
    }
    auto chat = read_template(*jinja, tokens);
    RT_TRY(chat.status());
    return ChatFormat(std::move(*chat));
  });
}

Result<std::vector<int64_t>> ChatFormat::encode(const Tokenizer& tokenizer,
                                                std::span<const ChatMessage> messages,
                                                const ChatOptions& options, size_t context) const {
  return text::running_stages([&]() -> Result<std::vector<int64_t>> {
    const Result<Text> written = render(*template_, messages, options);
    RT_TRY(written.status());
    return text::encode_prompt(*tokenizer.pipeline_, *written, template_->literals, context);
  });
}

Result<std::string> ChatFormat::prompt(std::span<const ChatMessage> messages,
                                       const ChatOptions& options) const {
  return text::using_heap([&]() -> Result<std::string> {
    const Result<Text> written = render(*template_, messages, options);
    RT_TRY(written.status());
    return std::string(written->bytes());
  });
}

std::string_view ChatFormat::end_of_turn() const { return template_->end_of_turn; }

}  // namespace rt
