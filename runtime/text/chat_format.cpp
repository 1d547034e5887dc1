#include <algorithm>

#include "rt/generate.h"
#include "runtime/base/error.h"
#include "runtime/text/heap.h"
#include "runtime/text/template_outline.h"
#include "runtime/text/unicode.h"

namespace rt {
namespace {

constexpr std::string_view kEndOfThought = "</think>";

std::string_view trimmed(std::string_view utf8) {
  return text::trim(text::trim(utf8, text::pop_front), text::pop_back);
}

/// Markers, roles and keys have no space inside them.
bool is_prose(std::string_view utf8) { return trimmed(utf8).find(' ') != std::string_view::npos; }

/// Such as "26 Jul 2024".
bool is_date(std::string_view utf8) {
  return utf8.size() <= 17 && is_prose(utf8) && utf8[0] >= '0' && utf8[0] <= '9';
}

std::string_view without_thoughts(std::string_view answer) {
  const size_t end = answer.rfind(kEndOfThought);
  if (end == std::string_view::npos) return answer;
  const size_t start = answer.find_first_not_of('\n', end + kEndOfThought.size());
  return answer.substr(std::min(start, answer.size()));
}

Status refusal(std::string_view reason) {
  return error(Code::Unsupported,
               "the model's chat template {}; write the prompt in the model's format yourself, and "
               "give it as plain text",
               {reason});
}

}  // namespace

Result<ChatFormat> ChatFormat::from_template(std::string_view jinja, std::string_view bos_token) {
  if (text::find_invalid_utf8(jinja) || text::find_invalid_utf8(bos_token)) {
    return refusal("is not UTF-8");
  }
  return text::using_heap([&] { return recognize(jinja, bos_token); });
}

Result<ChatFormat> ChatFormat::recognize(std::string_view jinja, std::string_view bos_token) {
  const text::TemplateOutline outline = text::outline_template(jinja);
  const auto writes = [&](std::string_view part) {
    return std::ranges::any_of(outline.texts, [&](const std::string& item) {
      return item.find(part) != std::string::npos;
    });
  };
  const auto uses = [&](const char* name) { return outline.code.find(name) != std::string::npos; };

  ChatFormat format;
  if (writes("<|start_header_id|>") && writes("<|eot_id|>")) {
    format.before_role_ = "<|start_header_id|>";
    format.after_role_ = "<|end_header_id|>\n\n";
    format.end_of_turn_ = "<|eot_id|>";
  } else if (writes("<|im_start|>") && writes("<|im_end|>") && !writes("<|im_sep|>")) {
    format.before_role_ = "<|im_start|>";
    format.after_role_ = format.after_turn_ = "\n";
    format.end_of_turn_ = "<|im_end|>";
  } else {
    return refusal("is neither ChatML nor Llama 3's");
  }
  if (uses("bos_token")) format.start_ = bos_token;
  format.trims_ = uses("trim");
  format.drops_thoughts_ = writes(kEndOfThought) && uses("split");

  const std::string system = format.before_role_ + "system" + format.after_role_;
  const std::string assistant = format.before_role_ + "assistant" + format.after_role_;
  format.answer_ = assistant;
  std::string date;
  for (const std::string& item : outline.texts) {
    const size_t end = item.find(format.end_of_turn_);
    if (item.starts_with(system) && end != std::string::npos) {
      format.default_system_ = item.substr(system.size(), end - system.size());
    } else if (item.starts_with(assistant) && !is_prose(item)) {
      format.answer_ = item;
    } else if (is_date(item)) {
      date = item;
    } else if (item.starts_with("Cutting Knowledge Date: ")) {
      format.system_header_ += item;
    } else if (item == "Today Date: ") {
      format.system_header_ += item + date + "\n\n";
    } else if (is_prose(item) && !item.starts_with('%')) {
      return refusal("adds words of its own to ChatML or Llama 3's");
    }
  }
  return format;
}

Result<std::string> ChatFormat::prompt(std::span<const ChatMessage> messages) const {
  RT_REQUIRE(!messages.empty(), "a conversation needs at least one message");
  return text::using_heap([&] { return write(messages); });
}

Result<std::string> ChatFormat::write(std::span<const ChatMessage> messages) const {
  std::string result = start_;
  const auto add = [&](const std::string& role, const std::string& content) {
    result += before_role_ + role + after_role_ + content + end_of_turn_ + after_turn_;
  };
  if (messages[0].role != "system" && !(system_header_.empty() && default_system_.empty())) {
    add("system", system_header_ + default_system_);
  }
  for (const ChatMessage& message : messages) {
    const std::string& role = message.role;
    RT_REQUIRE(role == "system" || role == "user" || role == "assistant",
               "a message has the role '{}'; use system, user or assistant",
               std::string_view(role));
    std::string_view content = message.content;
    if (const auto offset = text::find_invalid_utf8(content)) {
      return error(Code::InvalidArgument, "a message is not UTF-8 at byte {}; convert it",
                   {*offset});
    }
    if (drops_thoughts_ && role == "assistant") content = without_thoughts(content);
    if (trims_) content = trimmed(content);
    const bool has_header = role == "system" && &message == messages.data();
    add(role, (has_header ? system_header_ : "") + std::string(content));
  }
  return result + answer_;
}

}  // namespace rt
