#include "runtime/text/template_outline.h"

#include <algorithm>

namespace rt::text {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// As in Jinja, CRLF is a plain line break.
char pop(std::string_view& text) {
  if (text.starts_with("\r\n")) text.remove_prefix(1);
  const char first = text[0];
  text.remove_prefix(1);
  return first;
}

/// These two start after the opening mark, and consume the closing one.
std::string take_literal(std::string_view& rest, char quote) {
  std::string literal;
  while (!rest.empty()) {
    char next = pop(rest);
    if (next == quote) break;
    if (next == '\\' && !rest.empty()) {
      next = pop(rest);
      if (next == 'n') next = '\n';
    }
    literal += next;
  }
  return literal;
}

TemplateOutline take_tag(std::string_view& rest, std::string_view close) {
  TemplateOutline tag;
  while (!rest.empty() && !rest.starts_with(close)) {
    const char next = pop(rest);
    if (close != "#}" && (next == '"' || next == '\'')) {
      tag.texts.push_back(take_literal(rest, next));
    } else {
      tag.code += next;
    }
  }
  rest.remove_prefix(std::min(close.size(), rest.size()));
  return tag;
}

std::string_view first_word(std::string_view code) {
  code.remove_prefix(std::min(code.find_first_not_of("-+ \t\r\n"), code.size()));
  return code.substr(0, code.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
}

/// Whether a condition names tools, and does not also let ordinary messages through.
bool needs_tools(const TemplateOutline& condition) {
  const auto is_tool = [](const std::string& text) { return contains(text, "tool"); };
  return (is_tool(condition.code) || std::ranges::any_of(condition.texts, is_tool)) &&
         !contains(condition.code, "if not ") &&
         std::ranges::count(condition.texts, std::string("user")) == 0;
}

}  // namespace

TemplateOutline outline_template(std::string_view jinja) {
  TemplateOutline outline;
  std::vector<bool> for_tools = {false};  // For the top level, then for each `if` that is open.
  const auto hidden = [&]() -> bool { return for_tools.back(); };
  std::string plain;
  while (!jinja.empty()) {
    const char next = pop(jinja);
    if (next != '{' || jinja.empty() || !contains("{%#", jinja.substr(0, 1))) {
      plain += next;
      continue;
    }
    if (!hidden()) outline.texts.push_back(plain);
    plain.clear();

    const char kind = pop(jinja);
    const TemplateOutline tag = take_tag(jinja, std::string{kind == '{' ? '}' : kind, '}'});
    const std::string_view word = kind == '%' ? first_word(tag.code) : "";
    const bool ends = for_tools.size() > 1 && (word == "elif" || word == "else" || word == "endif");
    if (ends) for_tools.pop_back();
    if (word == "if" || (ends && word != "endif")) {
      for_tools.push_back(hidden() || needs_tools(tag));
    }
    if (kind == '#' || hidden() || contains(tag.code, "raise_exception")) continue;
    outline.texts.insert(outline.texts.end(), tag.texts.begin(), tag.texts.end());
    outline.code += tag.code;
  }
  outline.texts.push_back(plain);
  return outline;
}

}  // namespace rt::text
