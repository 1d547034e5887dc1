#include "runtime/tasks/text/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace rt::text::jinja {
namespace {

/// Brackets and quotes take their shape from the data, so they may be no part of a control token.
constexpr Author kPunctuation = Author::User;

std::string real_text(double number) {
  if (std::isnan(number)) return "nan";
  const double size = std::abs(number);
  const bool fixed = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 40> digits{};
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  std::string text(digits.data(),
                   std::to_chars(digits.data(), digits.data() + digits.size(), number, format).ptr);
  if (fixed && text.find('.') == std::string::npos) text += ".0";
  return text;
}

std::string hex_escape(char letter, char32_t code, int digits) {
  std::string text = {'\\', letter};
  while (digits-- > 0) text += "0123456789abcdef"[(code >> (4 * digits)) & 15];
  return text;
}

/// `escape` gives nothing for a character that stays as it is.
template <class Escape>
void print_escaped(const Text& text, const Escape& escape, Text& out, Meter& meter) {
  meter.spend(text.size() / 2);
  size_t done = 0;
  text.for_each([&](char32_t character, size_t begin, size_t end) {
    const std::string escaped = escape(character);
    if (escaped.empty()) return;
    out.append(text, done, begin, meter);
    out.append(escaped, text.author(begin), meter);
    done = end;
  });
  out.append(text, done, text.size(), meter);
}

/// The escapes that Python's literals and JSON share.
std::string common_escape(char32_t character, char quote) {
  if (character == static_cast<char32_t>(quote)) return {'\\', quote};
  switch (character) {
    case '\\': return "\\\\";
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return {};
  }
}

bool is_printable(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return character == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

void print_literal(const Text& text, Text& out, Meter& meter) {
  const auto has = [&](char sign) { return text.bytes().find(sign) != std::string_view::npos; };
  const std::string quote = has('\'') && !has('"') ? "\"" : "'";
  const auto escape = [&](char32_t character) {
    std::string common = common_escape(character, quote[0]);
    if (!common.empty() || is_printable(character)) return common;
    if (character < 0x100) return hex_escape('x', character, 2);
    return character < 0x10000 ? hex_escape('u', character, 4) : hex_escape('U', character, 8);
  };
  out.append(quote, kPunctuation, meter);
  print_escaped(text, escape, out, meter);
  out.append(quote, kPunctuation, meter);
}

/// Python's repr().
void print_item(const Value& value, Text& out, Meter& meter) {
  if (value.is_markup()) value.misused("an item to print");
  if (value.is(Kind::String)) {
    print_literal(value.as_text(), out, meter);
  } else if (value.is(Kind::Undefined)) {
    out.append("Undefined", kPunctuation, meter);
  } else {
    print(value, out, meter);
  }
}

void print_collection(const Value& value, Text& out, Meter& meter) {
  const auto write = [&](std::string_view signs) { out.append(signs, kPunctuation, meter); };
  std::string_view separator;
  if (value.is(Kind::Dict)) {
    write("{");
    for (const auto& [key, item] : value.as_dict()) {
      write(std::exchange(separator, ", "));
      print_item(key, out, meter);
      write(": ");
      print_item(item, out, meter);
    }
    write("}");
    return;
  }
  const bool tuple = value.is(Kind::Tuple);
  write(tuple ? "(" : "[");
  for (const Value& item : value.as_list()) {
    write(std::exchange(separator, ", "));
    print_item(item, out, meter);
  }
  if (tuple && value.as_list().size() == 1) write(",");
  write(tuple ? ")" : "]");
}

class JsonPrinter {
 public:
  JsonPrinter(const JsonStyle& style, Text& out, Meter& meter)
      : style_(style), out_(out), meter_(meter) {}

  void value(const Value& item) {
    switch (item.kind()) {
      case Kind::String: string(item.as_text()); break;
      case Kind::List:
      case Kind::Tuple: list(item.as_list()); break;
      case Kind::Dict: dict(item.as_dict()); break;
      default: write(scalar(item));
    }
  }

 private:
  static std::string scalar(const Value& item) {
    if (item.is(Kind::None)) return "null";
    if (item.is(Kind::Boolean)) return item.is_true() ? "true" : "false";
    if (item.is(Kind::Integer)) return std::to_string(item.as_integer());
    if (!item.is(Kind::Real) || !std::isfinite(item.as_real())) item.misused("JSON");
    return real_text(item.as_real());
  }

  void write(std::string_view signs) { out_.append(signs, kPunctuation, meter_); }

  void string(const Text& text) {
    const auto escape = [&](char32_t character) -> std::string {
      std::string common = common_escape(character, '"');
      if (!common.empty()) return common;
      if (character == '\b' || character == '\f') return character == '\b' ? "\\b" : "\\f";
      if (character >= ' ' && (character < 0x7F || !style_.ascii)) return {};
      if (character < 0x10000) return hex_escape('u', character, 4);
      return hex_escape('u', 0xD7C0 + (character >> 10), 4) +
             hex_escape('u', 0xDC00 + (character & 0x3FF), 4);
    };
    write("\"");
    print_escaped(text, escape, out_, meter_);
    write("\"");
  }

  void new_line() {
    if (!style_.indent) return;
    write("\n");
    for (int i = 0; i < level_; ++i) out_.append(*style_.indent, meter_);
  }

  template <class Items, class Print>
  void enclose(std::string_view brackets, const Items& items, const Print& print_one) {
    write(brackets.substr(0, 1));
    ++level_;
    for (const auto& item : items) {
      if (&item != items.data()) out_.append(style_.after_item, meter_);
      new_line();
      print_one(item);
    }
    --level_;
    if (!items.empty()) new_line();
    write(brackets.substr(1));
  }

  void list(const List& items) {
    enclose("[]", items, [&](const Value& item) { value(item); });
  }

  void dict(Dict entries) {
    meter_.spend_items(entries.size());
    if (style_.sort_keys) {
      std::ranges::stable_sort(
          entries, [&](const auto& a, const auto& b) { return less(a.first, b.first, meter_); });
    }
    enclose("{}", entries, [&](const auto& entry) {
      const Value& key = entry.first;
      string(key.is(Kind::String) ? key.as_text() : Text(scalar(key), kPunctuation));
      out_.append(style_.after_key, meter_);
      value(entry.second);
    });
  }

  const JsonStyle& style_;
  Text& out_;
  Meter& meter_;
  int level_ = 0;
};

}  // namespace

void print(const Value& value, Text& out, Meter& meter) {
  // A template may number its tokens, as in '<|image_' ~ loop.index ~ '|>'.
  const auto write = [&](std::string_view text) { out.append(text, Author::Template, meter); };
  switch (value.kind()) {
    case Kind::Undefined: break;
    case Kind::None: write("None"); break;
    case Kind::Boolean: write(value.is_true() ? "True" : "False"); break;
    case Kind::Integer: write(std::to_string(value.as_integer())); break;
    case Kind::Real: write(real_text(value.as_real())); break;
    case Kind::String: out.append(value.as_text(), meter); break;
    case Kind::List:
    case Kind::Tuple:
    case Kind::Dict: print_collection(value, out, meter); break;
    default: value.misused("text");
  }
}

Value to_string(const Value& value, Meter& meter) {
  if (value.is(Kind::String)) return value;
  Text text;
  print(value, text, meter);
  return Value::string(std::move(text));
}

Value escape_html(const Value& value, Meter& meter) {
  if (value.is_markup()) return value;
  const auto escape = [](char32_t character) -> std::string {
    switch (character) {
      case '&': return "&amp;";
      case '<': return "&lt;";
      case '>': return "&gt;";
      case '"': return "&#34;";
      case '\'': return "&#39;";
      default: return {};
    }
  };
  Text text;
  print_escaped(to_string(value, meter).as_text(), escape, text, meter);
  return Value::string(std::move(text), true);
}

void print_json(const Value& value, const JsonStyle& style, Text& out, Meter& meter) {
  JsonPrinter(style, out, meter).value(value);
}

}  // namespace rt::text::jinja
