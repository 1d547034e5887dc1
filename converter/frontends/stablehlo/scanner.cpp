#include "converter/frontends/stablehlo/scanner.h"

#include <algorithm>
#include <charconv>

#include "converter/error.h"
#include "converter/limits.h"
#include "rt/tensor.h"

namespace rt::converter::stablehlo {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' ||
         c == '$' || c == '-' || c == '+';
}

}  // namespace

std::string describe_position(std::string_view text, const char* position) {
  const std::string_view before = text.substr(0, position - text.data());
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     before.size() - (before.rfind('\n') + 1) + 1);
}

const Attribute* Attribute::find(std::string_view name) const {
  const auto own = std::ranges::find(items, name, &Attribute::key);
  if (own != items.end()) return &*own;
  for (const Attribute& item : items) {
    if (const Attribute* inner = item.find(name)) return inner;
  }
  return nullptr;
}

Scanner::Level::Level(Scanner& scanner) : scanner_(scanner) {
  Nesting::check(++scanner.depth_, "regions and attributes");
}

std::string_view Scanner::take(size_t length) {
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(taken.size());
  return taken;
}

char Scanner::peek() {
  while (true) {
    take(rest_.find_first_not_of(" \t\r\n"));
    if (!rest_.starts_with("//")) return rest_.empty() ? '\0' : rest_[0];
    take(rest_.find('\n'));
  }
}

const char* Scanner::position() {
  peek();
  return rest_.data();
}

bool Scanner::at_end() { return position() == text_.data() + text_.size(); }

bool Scanner::sees(std::string_view token) {
  peek();
  if (!rest_.starts_with(token)) return false;
  return !is_word(token.back()) || rest_.size() == token.size() || !is_word(rest_[token.size()]);
}

bool Scanner::accept(std::string_view token) { return sees(token) && !take(token.size()).empty(); }

void Scanner::expect(std::string_view token) {
  if (!accept(token)) expected(fmt::format("'{}'", token));
}

void Scanner::expected(std::string_view what) {
  const std::string place = describe_position(text_, position());
  // What is left may be the start of a token.
  if (rest_.find_first_of(" \t\r\n") == std::string_view::npos) {
    fail("{}: expected {}, but the file is cut off; download or export it again", place, what);
  }
  std::string_view found = rest_.substr(0, 24);
  found = found.substr(0, found.find_first_of("\r\n"));
  fail("{}: expected {}, but found '{}'; this is not valid StableHLO text", place, what, found);
}

std::string_view Scanner::word() {
  if (!is_word(peek())) expected("a name or a number");
  return take(std::ranges::find_if_not(rest_, is_word) - rest_.begin());
}

std::string_view Scanner::string() {
  if (peek() != '"') expected("a string");
  // Weights are strings of many megabytes, so leave the search to memchr.
  for (size_t end = rest_.find('"', 1); end != std::string_view::npos;
       end = rest_.find('"', end + 1)) {
    const size_t backslashes = end - 1 - rest_.find_last_not_of('\\', end - 1);
    if (backslashes % 2 == 0) return take(end + 1).substr(1, end - 1);
  }
  fail("{}: the file is cut off inside this string; download or export it again",
       describe_position(text_, position()));
}

int64_t Scanner::count() {
  int64_t number = 0;
  const char* start = position();
  const auto [end, error] = std::from_chars(start, start + rest_.size(), number);
  if (error != std::errc() || number < 0) expected("a count");
  take(end - start);
  return number;
}

std::string_view Scanner::bracketed() {
  constexpr std::string_view kOpening = "([{<";
  constexpr std::string_view kClosing = ")]}>";
  if (kOpening.find(peek()) == std::string_view::npos) expected("an opening bracket");
  const char* start = take(1).data() + 1;
  for (size_t open = 1; open > 0;) {
    if (rest_.empty()) expected("a closing bracket");
    if (rest_[0] == '"') {
      string();
    } else if (rest_.starts_with("->")) {
      take(2);
    } else {
      const char c = take(1)[0];
      if (kOpening.find(c) != std::string_view::npos) ++open;
      if (kClosing.find(c) != std::string_view::npos) --open;
    }
  }
  return {start, rest_.data() - 1};
}

std::string_view Scanner::location() {
  if (!accept("loc")) return {};
  const std::string_view inside = bracketed();
  const bool label = inside.starts_with('"') && inside.find('"', 1) == inside.size() - 1;
  return label ? inside.substr(1, inside.size() - 2) : std::string_view();
}

TensorType Scanner::type() {
  TensorType result;
  const bool tensor = accept("tensor");
  if (tensor) expect("<");
  while (tensor && (is_digit(peek()) || peek() == '?')) {
    if (result.shape.size() == kMaxRank) {
      fail("{}: a tensor has more than {} axes; merge some, and export the model again",
           describe_position(text_, position()), kMaxRank);
    }
    result.shape.push_back(accept("?") ? TensorType::kFree : count());
    if (peek() != 'x') expected("'x'");
    take(1);
  }
  const char* start = position();
  if (!accept("!")) accept("*");
  word();
  if (rest_.starts_with('<')) bracketed();
  result.element = text_.substr(start - text_.data(), rest_.data() - start);
  if (tensor && accept(",")) attribute();
  if (tensor) expect(">");
  return result;
}

std::vector<TensorType> Scanner::types() {
  std::vector<TensorType> list;
  const bool enclosed = accept("(");
  if (enclosed && accept(")")) return list;
  list.push_back(type());
  while (accept(",")) list.push_back(type());
  if (enclosed) expect(")");
  return list;
}

Attribute Scanner::items_until(std::string_view close) {
  Attribute list;
  while (!accept(close)) {
    list.items.push_back(attribute());
    accept(",");
  }
  return list;
}

/// `[a]`, or several that are joined as in `[a]x[b]->[c]`.
Attribute Scanner::lists() {
  Attribute joined;
  for (bool more = true; more; more = accept("x") || accept("->")) {
    expect("[");
    joined.items.push_back(items_until("]"));
  }
  return joined.items.size() == 1 ? std::move(joined.items[0]) : std::move(joined);
}

/// What follows a word that is no key.
Attribute Scanner::named_value(std::string_view name) {
  if (name == "dense" || name == "dense_resource") {
    Attribute elements = {.text = bracketed()};
    elements.form = name == "dense" ? Attribute::Form::Dense : Attribute::Form::Resource;
    expect(":");
    elements.type = type();
    return elements;
  }
  if (name == "array") {
    expect("<");
    word();
    accept(":");
    return items_until(">");
  }
  const bool encloses = rest_.starts_with('<') || (name == "loc" && rest_.starts_with('('));
  return {.text = encloses ? bracketed() : name};
}

Attribute Scanner::attribute(bool typed) {
  const Level level(*this);
  if (sees("[")) return lists();
  if (accept("{")) {
    Attribute dictionary = items_until("}");
    // A unit attribute is a key without a value.
    for (Attribute& item : dictionary.items) {
      if (item.key.empty()) item.key = item.text;
    }
    return dictionary;
  }
  if (accept("<")) return items_until(">");
  if (accept("@")) return {.text = word_or_string()};
  if (sees("!")) return {.text = type().element};
  if (sees("(")) {
    // The type of a function, which its body repeats.
    bracketed();
    expect("->");
    return {.text = sees("(") ? bracketed() : type().element};
  }
  if (accept("#")) {
    const std::string_view name = word();
    if (!rest_.starts_with('<')) return {.text = name};
    if (!name.starts_with("stablehlo") && !name.starts_with("mhlo")) return {.text = bracketed()};
    take(1);
    return items_until(">");
  }

  const bool quoted = peek() == '"';
  const std::string_view name = word_or_string();
  Attribute value = quoted ? Attribute{.text = name} : named_value(name);
  if (accept("=")) {
    value = attribute(typed);
    value.key = name;
    return value;
  }
  while (typed && accept(":")) {
    if (!is_digit(peek())) {
      type();
      break;
    }
    if (value.items.empty()) value.items.push_back({.text = name});
    value.items.push_back({.text = word()});
  }
  return value;
}

}  // namespace rt::converter::stablehlo
