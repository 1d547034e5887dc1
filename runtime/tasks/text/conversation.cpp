#include "runtime/tasks/text/conversation.h"

#include <algorithm>
#include <array>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/jinja/read_json.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

using jinja::Author;
using jinja::Dict;
using jinja::Kind;
using jinja::Value;

Value own_text(std::string_view text) { return Value::string(text, Author::Template); }

Dict::iterator find_key(Dict& dict, std::string_view key) {
  return std::ranges::find_if(dict, [&](const auto& entry) { return entry.first.bytes() == key; });
}

bool is_known_role(const std::string& role, std::string_view literals) {
  constexpr std::array<std::string_view, 5> kUsual = {"system", "developer", "user", "assistant",
                                                      "tool"};
  const bool is_word = !role.empty() && std::ranges::all_of(role, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
  });
  return std::ranges::count(kUsual, role) > 0 ||
         (is_word && literals.find('\0' + role + '\0') != std::string_view::npos);
}

Result<Dict> read_object(std::string_view json, Author author, std::string_view what) {
  if (json.empty()) return Dict();
  try {
    const Value value = jinja::read_json(json, author);
    RT_REQUIRE(value.is(Kind::Dict), "{} must be a JSON object, such as {\"name\": true}", what);
    return value.as_dict();
  } catch (const jinja::Fault& fault) {
    return error(Code::InvalidArgument, "{} must be a JSON object, but {}", {what, fault.what()});
  }
}

/// Templates know the model's reasoning by several names, and transformers fills in two of them.
void alias_reasoning(Dict& fields) {
  for (const std::string_view name : {"reasoning_content", "thinking", "reasoning"}) {
    const auto found = find_key(fields, name);
    if (found == fields.end()) continue;
    const Value reasoning = found->second;
    if (const auto own = find_key(fields, "thinking"); own != fields.end()) {
      std::rotate(fields.begin(), own, own + 1);
    } else {
      fields.emplace(fields.begin(), own_text("thinking"), reasoning);
    }
    if (name != "reasoning_content") fields.emplace_back(own_text("reasoning_content"), reasoning);
    return;
  }
}

Result<Value> read_message(const ChatMessage& message, std::string_view literals) {
  RT_REQUIRE(is_known_role(message.role, literals),
             "a message has the role '{}'; use system, user, assistant or tool",
             std::string_view(message.role));
  const std::optional<size_t> invalid = find_invalid_utf8(message.content);
  RT_REQUIRE(!invalid, "a message is not UTF-8 at byte {}; convert it", *invalid);
  const Author author = message.role == "assistant" ? Author::Assistant : Author::User;
  Result<Dict> fields = read_object(message.fields, author, "the fields of a message");
  RT_TRY(fields.status());
  RT_REQUIRE(find_key(*fields, "role") == fields->end(),
             "the fields of a message hold a role; give it as the message's role");
  if (find_key(*fields, "content") == fields->end()) {
    fields->emplace(fields->begin(), own_text("content"), Value::string(message.content, author));
  }
  fields->emplace(fields->begin(), own_text("role"), own_text(message.role));
  std::erase_if(*fields, [](const auto& entry) { return entry.second.is(Kind::None); });
  alias_reasoning(*fields);
  return Value::dict(std::move(*fields));
}

}  // namespace

Status add_conversation(std::span<const ChatMessage> messages, const ChatOptions& options,
                        std::string_view literals, Dict& variables) {
  RT_REQUIRE(!messages.empty(), "a conversation needs at least one message");
  jinja::List list;
  for (const ChatMessage& message : messages) {
    const Result<Value> value = read_message(message, literals);
    RT_TRY(value.status());
    list.push_back(*value);
  }
  Result<Dict> given = read_object(options.variables, Author::User, "the template's variables");
  RT_TRY(given.status());
  RT_REQUIRE(find_key(*given, "messages") == given->end(),
             "the template's variables hold 'messages'; give those as the conversation");
  variables.emplace_back(own_text("messages"), Value::list(std::move(list)));
  variables.emplace_back(own_text("add_generation_prompt"),
                         Value::boolean(options.add_generation_prompt));
  variables.emplace_back(own_text("tools"), Value::none());
  variables.emplace_back(own_text("documents"), Value::none());
  // A later entry overrides an earlier one.
  variables.insert(variables.end(), given->begin(), given->end());
  return {};
}

}  // namespace rt::text
