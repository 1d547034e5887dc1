#include "runtime/tasks/text/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "runtime/tasks/text/jinja/marked_text.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {
namespace {

using Type = Lexeme::Type;

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNameCharacters =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Every line ends with \n, but for the last.
std::string with_plain_newlines(std::string_view source) {
  std::string result;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) result += source[i] == '\r' ? '\n' : source[i];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

size_t find_tag(std::string_view text) {
  size_t at = text.find('{');
  while (at != kNone && text.substr(at + 1, 1).find_first_of("{%#") == kNone) {
    at = text.find('{', at + 1);
  }
  return at;
}

/// The bytes up to the closing of a statement that is only `name`, if `text` starts with that.
size_t bare_statement_size(std::string_view text, std::string_view name) {
  if (!text.starts_with("{%")) return 0;
  std::string_view rest = text.substr(text.starts_with("{%-") || text.starts_with("{%+") ? 3 : 2);
  rest = without_spaces(rest, pop_front);
  if (!rest.starts_with(name)) return 0;
  rest = without_spaces(rest.substr(name.size()), pop_front);
  const bool closes = rest.starts_with("%}") || rest.starts_with("-%}") || rest.starts_with("+%}");
  return closes ? text.size() - rest.size() : 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Lexeme> run() {
    while (!rest_.empty()) {
      text_up_to(find_tag(rest_));
      if (rest_.starts_with("{#")) {
        comment();
      } else if (const size_t size = bare_statement_size(rest_, "raw"); size > 0) {
        raw(size);
      } else if (!rest_.empty()) {
        tag();
      }
    }
    add(Type::End, "");
    return std::move(lexemes_);
  }

 private:
  void add(Type type, std::string_view text) {
    lexemes_.push_back({type, std::string(text), line_});
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) at_line_start_ = taken.back() == '\n';
    return taken;
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    take(text.size());
    return true;
  }

  void skip_spaces() { take(rest_.size() - without_spaces(rest_, pop_front).size()); }

  void text_up_to(size_t tag_start) {
    const bool starts_line = at_line_start_;
    std::string_view text = take(tag_start);
    const std::string_view sign = rest_.substr(std::min<size_t>(2, rest_.size()), 1);
    if (sign == "-") {
      text = without_spaces(text, pop_back);
    } else if (sign != "+" && !rest_.empty() && !rest_.starts_with("{{")) {
      const size_t last_line = text.rfind('\n') + 1;
      if ((last_line > 0 || starts_line) &&
          without_spaces(text.substr(last_line), pop_back).empty()) {
        text = text.substr(0, last_line);
      }
    }
    if (!text.empty()) add(Type::Text, text);
  }

  void open() {
    take(2);
    if (!accept("-")) accept("+");
  }

  /// `closing` is one of }}, %} and #}.
  bool close(const std::string& closing) {
    const bool trims = closing != "}}";
    if (accept("-" + closing)) {
      skip_spaces();
      return true;
    }
    if (trims && accept("+" + closing)) return true;
    if (!accept(closing)) return false;
    if (trims) accept("\n");
    return true;
  }

  void comment() {
    open();
    const size_t end = rest_.find("#}");
    if (end == kNone) fail_at(line_, "a comment is not closed");
    take(end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
    close("#}");
  }

  void raw(size_t opening_size) {
    take(opening_size);
    if (!accept("%}")) close("%}");
    size_t end = rest_.find("{%");
    while (end != kNone && bare_statement_size(rest_.substr(end), "endraw") == 0) {
      end = rest_.find("{%", end + 1);
    }
    if (end == kNone) fail_at(line_, "'raw' lacks its 'endraw'");
    text_up_to(end);
    take(bare_statement_size(rest_, "endraw"));
    close("%}");
  }

  void tag() {
    const bool output = rest_.starts_with("{{");
    add(output ? Type::OpenOutput : Type::OpenStatement, "");
    open();
    int brackets = 0;
    for (skip_spaces(); brackets > 0 || !close(output ? "}}" : "%}"); skip_spaces()) {
      if (rest_.empty()) fail_at(line_, "a tag is not closed");
      if (rest_[0] == '"' || rest_[0] == '\'') {
        string();
      } else if (kDigits.find(rest_[0]) != kNone) {
        number();
      } else if (kNameCharacters.find(rest_[0]) != kNone) {
        add(Type::Name, take(rest_.find_first_not_of(kNameCharacters)));
      } else {
        brackets += sign();
      }
    }
    add(Type::Close, "the end of the tag");
  }

  /// Gives the change in the number of open brackets.
  int sign() {
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (!accept(pair)) continue;
      add(Type::Sign, pair);
      return 0;
    }
    const size_t index = std::string_view("([{)]}+-*/%~<>=.,:|").find(rest_[0]);
    if (index == kNone) fail_at(line_, "'" + std::string(start_of(rest_, 4)) + "' is not expected");
    add(Type::Sign, take(1));
    if (index >= 6) return 0;
    return index < 3 ? 1 : -1;
  }

  void number() {
    std::string text;
    const auto digits_after = [&](std::string_view prefix) {
      if (!rest_.starts_with(prefix) ||
          rest_.substr(prefix.size(), 1).find_first_of(kDigits) != 0) {
        return false;
      }
      text += take(rest_.find_first_not_of("0123456789_", prefix.size()));
      return true;
    };
    // In pairs.0.1, the numbers are indices.
    const bool is_index = lexemes_.back().type == Type::Sign && lexemes_.back().text == ".";
    digits_after("");
    bool real = !is_index && digits_after(".");
    for (const std::string_view exponent : {"e", "e-", "e+", "E", "E-", "E+"}) {
      if (is_index || !digits_after(exponent)) continue;
      real = true;
      break;
    }
    std::erase(text, '_');
    add(real ? Type::Real : Type::Integer, text);
  }

  void string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!accept(quote)) {
      if (rest_.empty()) fail_at(line_, "a string is not closed");
      if (accept("\\")) {
        escape(text);
      } else {
        text += take(1);
      }
    }
    add(Type::String, text);
  }

  /// As in Python. A backslash before any other character stays.
  void escape(std::string& text) {
    if (rest_.empty() || accept("\n")) return;
    if (const size_t index = std::string_view("\\'\"abfnrtv").find(rest_[0]); index != kNone) {
      text += "\\'\"\a\b\f\n\r\t\v"[index];
      take(1);
      return;
    }
    const size_t hex = std::string_view("xuU").find(rest_[0]);
    const size_t octal_digits =
        std::min(rest_.substr(0, 4).find_first_not_of("01234567"), size_t{3});
    if (hex == kNone && octal_digits == 0) {
      if (rest_[0] == 'N' || !is_ascii(rest_.substr(0, 1)))
        fail_at(line_, "an escape is not supported");
      text += '\\';
      return;
    }
    if (hex != kNone) take(1);
    const std::string_view digits = take(hex == kNone ? octal_digits : size_t{2} << hex);
    uint32_t code = 0;
    const char* first = digits.data();
    const char* end = first + digits.size();
    if (std::from_chars(first, end, code, hex == kNone ? 8 : 16).ptr != end || code > 0x10FFFF ||
        (code >= 0xD800 && code < 0xE000)) {
      fail_at(line_, "an escape is no character");
    }
    append(text, code);
  }

  std::string_view rest_;
  std::vector<Lexeme> lexemes_;
  int line_ = 1;
  bool at_line_start_ = true;
};

}  // namespace

void fail_at(int line, const std::string& reason) {
  fail("in line " + std::to_string(line) + ", " + reason);
}

std::vector<Lexeme> lex(std::string_view source) {
  return Lexer(with_plain_newlines(source)).run();
}

}  // namespace rt::text::jinja
