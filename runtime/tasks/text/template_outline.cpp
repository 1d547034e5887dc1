#include "runtime/tasks/text/template_outline.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

namespace rt::text {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_in_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// As in Jinja, CRLF is a plain line break.
char pop(std::string_view& text) {
  if (text.starts_with("\r\n")) text.remove_prefix(1);
  const char first = text[0];
  text.remove_prefix(1);
  return first;
}

bool accept(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// Starts after the opening quote. An escape that is not known keeps its backslash.
std::string take_literal(std::string_view& rest, char quote) {
  std::string literal;
  while (!rest.empty()) {
    const char next = pop(rest);
    if (next == quote) break;
    if (next != '\\' || rest.empty()) {
      literal += next;
      continue;
    }
    const char escaped = pop(rest);
    const size_t known = std::string_view("nrt\\'\"").find(escaped);
    if (known == std::string_view::npos) literal += next;
    literal += known == std::string_view::npos ? escaped : "\n\r\t\\'\""[known];
  }
  return literal;
}

/// A literal, a name, or one character of an operator.
struct Token {
  std::string text;
  bool is_literal = false;
};

struct Tag {
  /// The token at this index, unless it is a literal or there is none.
  std::string_view code(size_t index) const {
    return index < tokens.size() && !tokens[index].is_literal ? tokens[index].text
                                                              : std::string_view();
  }
  bool has(std::string_view text) const {
    return std::ranges::find(tokens, text, &Token::text) != tokens.end();
  }

  /// '{' for an expression, '%' for a statement, and '#' for a comment.
  char kind = 0;
  std::vector<Token> tokens;
};

/// Starts after the opening mark, and consumes the closing one with the white space that it drops.
Tag take_tag(std::string_view& rest, char kind) {
  const std::string close = {kind == '{' ? '}' : kind, '}'};
  Tag tag{.kind = kind};
  char last = 0;
  while (!rest.empty() && !accept(rest, close)) {
    const char previous = std::exchange(last, pop(rest));
    if (kind == '#' || kSpaces.find(last) != std::string_view::npos) continue;
    if (last == '"' || last == '\'') {
      tag.tokens.push_back({take_literal(rest, last), true});
    } else if (is_in_name(last) && is_in_name(previous)) {
      tag.tokens.back().text += last;
    } else {
      tag.tokens.push_back({{last}});
    }
  }
  if (last == '-') {
    rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
  } else if (kind != '{' && last != '+' && !accept(rest, "\r\n")) {
    accept(rest, "\n");
  }
  return tag;
}

/// Whether a plain conversation that ends with the user's turn never enters this branch or loop.
bool is_unreached(const Tag& tag, const TemplateOutline& before) {
  if (tag.code(1) == "not") return false;
  const auto names_extras = [](const Token& token) {
    return std::ranges::any_of(std::array{"tool", "image", "video"}, [&](const char* word) {
      return token.text.find(word) != std::string::npos;
    });
  };
  if (std::ranges::any_of(tag.tokens, names_extras)) return !tag.has("user");
  if (tag.has("or")) return false;
  const bool is_unset = tag.code(1) == "enable_thinking" && tag.code(3) == "defined" &&
                        !before.names.contains("enable_thinking");
  return is_unset || (tag.has("last_query_index") && tag.has(">"));
}

/// Whether the literal at this index is only a key, or is compared or searched for.
bool is_only_read(const Tag& tag, size_t index) {
  const std::string_view before = tag.code(index - 1), before_that = tag.code(index - 2);
  if (before == "(") {
    return is_one_of(before_that, {"get", "split", "strip", "lstrip", "rstrip", "startswith",
                                   "endswith", "strftime_now"});
  }
  if (before == "[")
    return before_that == "]" || (!before_that.empty() && is_in_name(before_that[0]));
  return (before == "=" && is_one_of(before_that, {"=", "!"})) || tag.code(index + 1) == "in";
}

class Outliner {
 public:
  TemplateOutline run(std::string_view rest) {
    if (rest.ends_with('\n')) rest.remove_suffix(rest.ends_with("\r\n") ? 2 : 1);
    const char* const start = rest.data();
    while (!rest.empty()) {
      const bool starts_line = rest.data() == start || *(rest.data() - 1) == '\n';
      std::string plain;
      while (!rest.empty() && !is_one_of(rest.substr(0, 2), {"{{", "{%", "{#"})) plain += pop(rest);
      if (rest.empty()) {
        write(plain);
        break;
      }
      const char kind = rest[1];
      rest.remove_prefix(2);
      if (accept(rest, "-")) {
        plain.erase(plain.find_last_not_of(kSpaces) + 1);
      } else if (!accept(rest, "+") && kind != '{') {
        const size_t indent = plain.find_last_not_of(" \t") + 1;
        if (indent == 0 ? starts_line : plain[indent - 1] == '\n') plain.erase(indent);
      }
      write(plain);
      add(take_tag(rest, kind));
    }
    end_text();
    return std::move(outline_);
  }

 private:
  bool hidden() const { return hidden_.back(); }

  void write(const std::string& part) {
    if (!hidden()) text_ += part;
  }

  void end_text() {
    if (!text_.empty()) outline_.texts.push_back(std::exchange(text_, {}));
  }

  void add(const Tag& tag) {
    const std::string_view word = tag.kind == '%' ? tag.code(0) : "";
    if (hidden_.size() > 1 && is_one_of(word, {"elif", "else", "endif", "endfor", "endmacro"})) {
      hidden_.pop_back();
    }
    if (is_one_of(word, {"if", "elif", "else", "for"})) {
      hidden_.push_back(hidden() || is_unreached(tag, outline_));
    }
    // A macro that is reached shows among the calls.
    if (word == "macro") hidden_.push_back(true);
    if (tag.kind == '%') end_text();
    if (hidden() || tag.has("raise_exception")) return;
    const bool may_write = !is_one_of(word, {"if", "elif", "for"});
    for (size_t i = 0; i < tag.tokens.size(); ++i) {
      const Token& token = tag.tokens[i];
      if (token.is_literal) {
        if (may_write && !is_only_read(tag, i)) write(token.text);
      } else if (is_in_name(token.text[0])) {
        end_text();
        add_name(tag, i, may_write);
      }
    }
    if (tag.kind == '%') end_text();
  }

  void add_name(const Tag& tag, size_t index, bool may_write) {
    std::string name = tag.tokens[index].text;
    outline_.names.insert(name);
    if (name == "add_generation_prompt") outline_.before_answer = outline_.texts.size();
    const bool has_arguments =
        tag.code(index + 1) == "(" && !is_one_of(name, {"if", "else", "and", "or", "not", "in"});
    if (!may_write || (!has_arguments && tag.code(index - 1) != "|")) return;
    if (has_arguments && index + 2 < tag.tokens.size() && tag.tokens[index + 2].is_literal) {
      name += ' ' + tag.tokens[index + 2].text;
    }
    // To trim what a split gives is not to trim each message.
    outline_.calls.insert(name == "trim" && tag.has("split") ? "split|trim" : name);
  }

  TemplateOutline outline_;
  std::string text_;
  /// For the top level, then for each branch, loop or macro that is open.
  std::vector<bool> hidden_ = {false};
};

}  // namespace

TemplateOutline outline_template(std::string_view jinja) { return Outliner().run(jinja); }

}  // namespace rt::text
