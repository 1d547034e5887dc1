#include "converter/text/tokenizer_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "converter/frontends/json.h"
#include "runtime/tasks/text/pipeline.h"

namespace rt::converter {
namespace {

// The `tokenizers` package matches with Oniguruma, and the device with PCRE2. Both compile some
// constructs to which they give different meanings, so only those that agree are let through.

/// Scripts differ: PCRE2 counts the punctuation that a script shares with others.
bool is_general_category(std::string_view name) {
  return name.size() <= 2 && name.find_first_of("CLMNPSZ") == 0 && name != "L&";
}

/// The start of `rest` up to and with the first `end`.
std::string_view through(std::string_view rest, char end) {
  return rest.substr(0, std::min(rest.find(end), rest.size() - 1) + 1);
}

struct Construct {
  std::string_view text;
  bool agrees = true;
};

Construct first_escape(std::string_view rest) {
  if (rest.starts_with("\\p{") || rest.starts_with("\\P{")) {
    const std::string_view text = through(rest, '}');
    return {text, is_general_category(text.substr(3, text.size() - 4))};
  }
  if (rest.starts_with("\\x{")) return {through(rest, '}')};
  // From 0x80 on, Oniguruma takes this for a byte, and not for a character.
  if (rest.starts_with("\\x")) return {rest.substr(0, 4), rest.substr(2, 1) < "8"};
  const std::string_view text = rest.substr(0, 2);
  return {text, std::isalnum(static_cast<unsigned char>(text.back())) == 0 ||
                    std::string_view("AdDfnrsStzZ").find(text.back()) != std::string_view::npos};
}

/// Oniguruma reads {,n} as a repeat, {n}? as an optional one, and {n,m}+ as a repeated one.
Construct first_repeat(std::string_view rest) {
  const size_t end = rest.find_first_not_of("0123456789,", 1);
  if (end == std::string_view::npos || rest[end] != '}') return {rest.substr(0, 1)};
  const std::string_view text = rest.substr(0, end + 1), suffix = rest.substr(end + 1, 1);
  if (suffix == "+" || (suffix == "?" && text.find(',') == std::string_view::npos)) {
    return {rest.substr(0, end + 2), false};
  }
  return {text, !text.starts_with("{,")};
}

Construct first_construct(std::string_view rest, bool in_class, bool at_start) {
  if (rest[0] == '\\') return first_escape(rest);
  if (in_class) {
    if (rest.starts_with("&&")) return {"&&", false};
    return {rest.substr(0, 1), rest[0] != '['};
  }
  // A bracket that comes first in a class does not close it.
  for (const std::string_view opening : {"[^]", "[]"}) {
    if (rest.starts_with(opening)) return {opening};
  }
  if (rest[0] == '{') return first_repeat(rest);
  if (!rest.starts_with("(?")) return {rest.substr(0, 1)};
  if (at_start && rest.starts_with("(?i)")) return {"(?i)"};
  for (const std::string_view group : {"(?:", "(?i:", "(?=", "(?!", "(?<", "(?>"}) {
    if (rest.starts_with(group)) return {group};
  }
  return {rest.substr(0, 4), false};
}

std::optional<std::string> find_pattern_fault(std::string_view pattern) {
  bool in_class = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const Construct next = first_construct(rest, in_class, rest.size() == pattern.size());
    if (!next.agrees) {
      return fmt::format(
          "the tokenizer's pattern '{}' has '{}'{}, which the device would match otherwise than "
          "the tokenizers package does; tokenize with that package and pass the ids",
          pattern.substr(0, 200), next.text, in_class ? " inside a class" : "");
    }
    in_class = next.text[0] == '[' || (in_class && next.text != "]");
    rest.remove_prefix(next.text.size());
  }
  return std::nullopt;
}

/// In a stage, or in those of a sequence.
std::optional<std::string> find_stage_fault(const Json& stage) {
  if (!stage.is_object()) return std::nullopt;
  for (const char* list : {"normalizers", "pretokenizers", "decoders"}) {
    for (const Json& inner : stage[list].items()) {
      if (auto fault = find_stage_fault(inner)) return fault;
    }
  }
  return find_pattern_fault(stage["pattern"]["Regex"].text(""));
}

/// The package decodes a normalized added token to its normalized text, and the device to its own.
/// WordPiece is let through: its models write no text, and at most a letter's case or accent
/// differs.
std::optional<std::string> find_added_token_fault(const Json& root, const text::Pipeline& pipeline,
                                                  text::Budget budget) {
  if (!root["model"].has("merges")) return std::nullopt;
  for (const Json& token : root["added_tokens"].items()) {
    if (token["special"].flag(false) || !token["normalized"].flag(true)) continue;
    const std::string content = token["content"].text();
    if (pipeline.normalize(content, budget) == content) continue;
    return fmt::format(
        "the tokenizer's normalizer changes its added token '{}', which the device would decode "
        "otherwise than the tokenizers package does; tokenize with that package and pass the ids",
        content);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_tokenizer_fault(std::string_view json) {
  const Json root = Json::parse(json, "tokenizer.json");
  for (const char* stage : {"normalizer", "pre_tokenizer", "decoder"}) {
    if (auto fault = find_stage_fault(root[stage])) return fault;
  }
  const Result<text::Pipeline> pipeline = text::read_pipeline(json);
  if (!pipeline.ok()) return pipeline.status().message();
  if (!pipeline->decode.ok()) return pipeline->decode.status().message();
  return find_added_token_fault(root, *pipeline, text::Budget(json.size()));
}

}  // namespace rt::converter
