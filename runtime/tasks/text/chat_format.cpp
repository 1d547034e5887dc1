#include <algorithm>
#include <array>
#include <utility>

#include "rt/generate.h"
#include "runtime/core/base/error.h"
#include "runtime/tasks/text/heap.h"
#include "runtime/tasks/text/template_outline.h"
#include "runtime/tasks/text/unicode.h"

namespace rt {
namespace {

constexpr std::string_view kEndOfThought = "</think>";

std::string_view trimmed(std::string_view utf8) {
  return text::trim(text::trim(utf8, text::pop_front), text::pop_back);
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Such as "26 Jul 2024".
bool is_date(std::string_view utf8) {
  return utf8.size() <= 17 && contains(utf8, " ") && utf8[0] >= '0' && utf8[0] <= '9';
}

/// Whether a call leaves a plain message as it is, or changes it as a ChatFormat can.
bool is_followed(std::string_view call) {
  constexpr std::array<std::string_view, 13> kCalls = {
      "trim",   "length", "namespace", "range",      "string",   "list",        "safe",
      "tojson", "get",    "default",   "startswith", "endswith", "strftime_now"};
  constexpr std::array<std::string_view, 5> kOfThoughts = {"split </think>", "split <think>",
                                                           "strip \n", "lstrip \n", "rstrip \n"};
  return std::ranges::count(kCalls, call.substr(0, call.find(' '))) > 0 ||
         std::ranges::count(kOfThoughts, call) > 0;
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
  text::TemplateOutline outline = text::outline_template(jinja);
  std::vector<std::string>& texts = outline.texts;
  std::string joined;
  for (const std::string& item : texts) joined += item;
  const auto writes = [&](std::string_view part) { return contains(joined, part); };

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
  const auto opening = [&](const char* role) {
    return format.before_role_ + role + format.after_role_;
  };
  const std::string system = opening("system"), assistant = opening("assistant");
  const std::string closing = format.end_of_turn_ + format.after_turn_;
  const bool opens_answer = outline.before_answer || writes(format.before_role_ + "assistant");
  if (!writes(closing) || (opens_answer && !writes(assistant)) ||
      !(writes(opening("")) || writes(opening("user")))) {
    return refusal("opens or closes its turns otherwise than ChatML or Llama 3's");
  }
  if (outline.names.contains("eos_token")) return refusal("uses eos_token");
  for (const std::string& call : outline.calls) {
    if (!is_followed(call)) return refusal("calls '" + call.substr(0, call.find(' ')) + "'");
  }
  format.trims_ = outline.calls.contains("trim");
  format.drops_thoughts_ = outline.calls.contains("split </think>");

  format.answer_ = assistant;
  if (outline.before_answer && texts.size() > *outline.before_answer + 1) {
    return refusal("chooses how to open the answer");
  }
  if (texts.back().starts_with(assistant)) format.answer_ = std::exchange(texts.back(), {});
  if (outline.names.contains("bos_token")) {
    format.start_ = bos_token;
  } else if (!format.before_role_.starts_with(bos_token) && texts[0].starts_with(bos_token)) {
    format.start_ = bos_token;
    texts[0].erase(0, bos_token.size());
  }

  // Each text must have its place in the format, or the prompt would lack it.
  const std::array between_turns = {closing + system, closing + opening("user"),
                                    closing + assistant};
  std::string date;
  for (std::string_view item : texts) {
    const size_t end = item.find(format.end_of_turn_);
    if (item.starts_with(system) && end != std::string::npos && format.default_system_.empty()) {
      format.default_system_ = item.substr(system.size(), end - system.size());
      item.remove_prefix(end);
    } else if (item.starts_with(system)) {
      item.remove_prefix(system.size());
    }
    if (is_date(item) && outline.names.contains("date_string")) {
      date = item;
    } else if (item.starts_with("Cutting Knowledge Date: ") && item.ends_with("Today Date: ")) {
      format.system_header_ = std::string(item) + date + "\n\n";
    } else if (std::ranges::none_of(between_turns,
                                    [&](const std::string& all) { return contains(all, item); })) {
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
