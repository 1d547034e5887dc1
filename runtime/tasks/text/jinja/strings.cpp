#include "runtime/tasks/text/jinja/strings.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/tasks/text/jinja/operators.h"
#include "runtime/tasks/text/jinja/printing.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {
namespace {

constexpr size_t kNone = std::string_view::npos;

Value reversed(const Value& sequence, Meter& meter) {
  return slice(sequence, Value::none(), Value::none(), Value::integer(-1), meter);
}

Value split_at_spaces(const Text& text, int64_t count, Meter& meter) {
  meter.spend(text.size() / 2);
  List parts;
  for (std::string_view rest = text.bytes(); !(rest = without_spaces(rest, pop_front)).empty();) {
    const size_t begin = text.size() - rest.size();
    if (std::ssize(parts) == count) rest = {};
    for (std::string_view next = rest; !next.empty() && !is_space(pop_front(next));) rest = next;
    parts.push_back(Value::string(text.part(begin, text.size() - rest.size(), meter)));
  }
  return Value::list(std::move(parts));
}

bool is_cased(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

/// A small letter such as ß becomes the capitals of the several letters that it folds to.
std::string uppercase(char32_t character, bool as_title) {
  const auto code = static_cast<utf8proc_int32_t>(character);
  std::array<utf8proc_int32_t, 4> parts{};
  auto count = utf8proc_decompose_char(code, parts.data(), 4, UTF8PROC_CASEFOLD, nullptr);
  if (count < 2 || count > 4 || utf8proc_category(code) != UTF8PROC_CATEGORY_LL) {
    parts[0] = code;
    count = 1;
  }
  std::string result;
  for (size_t i = 0; std::cmp_less(i, count); ++i) {
    const auto title = i == 0 ? utf8proc_totitle(parts[i]) : parts[i];
    append(result, static_cast<char32_t>(as_title ? title : utf8proc_toupper(parts[i])));
  }
  return result;
}

bool is_capital(Capitals capitals, std::optional<char32_t> previous) {
  switch (capitals) {
    case Capitals::None: return false;
    case Capitals::All: return true;
    case Capitals::First: return !previous;
    case Capitals::AfterNonLetter: return !previous || !is_cased(*previous);
    default:
      return !previous || is_space(*previous) ||
             std::u32string_view(U"-({[<").find(*previous) != kNone;
  }
}

[[noreturn]] void bad_format(const Text& format) {
  fail("the format '" + std::string(start_of(format.bytes(), 40)) +
       "' does not fit its values, or is not supported");
}

}  // namespace

Value strip(const Value& string, Ends ends, const Value* characters, Meter& meter) {
  const auto goes = [&](char32_t character) {
    meter.spend();
    if (characters == nullptr) return is_space(character);
    std::string bytes;
    append(bytes, character);
    return find(characters->bytes(), bytes, 0, meter) != kNone;
  };
  std::string_view kept = string.bytes();
  const auto trim_end = [&](char32_t (*pop)(std::string_view&)) {
    for (std::string_view rest = kept; !rest.empty() && goes(pop(rest));) kept = rest;
  };
  if (ends != Ends::Right) trim_end(pop_front);
  const size_t begin = string.bytes().size() - kept.size();
  if (ends != Ends::Left) trim_end(pop_back);
  return Value::string(string.as_text().part(begin, begin + kept.size(), meter),
                       string.is_markup());
}

Value split(const Text& text, const Value* separator, int64_t count, Meter& meter) {
  if (separator == nullptr) return split_at_spaces(text, count, meter);
  const std::string_view wanted = separator->bytes();
  if (wanted.empty()) fail("it splits at an empty separator");
  List parts;
  for (size_t begin = 0, end = 0; end != kNone; begin = end + wanted.size()) {
    end = std::ssize(parts) == count ? kNone : find(text.bytes(), wanted, begin, meter);
    parts.push_back(Value::string(text.part(begin, std::min(end, text.size()), meter)));
  }
  return Value::list(std::move(parts));
}

Value split_from_right(const Text& text, const Value* separator, int64_t count, Meter& meter) {
  const Value backwards = reversed(Value::string(text), meter);
  const Value mirrored = separator == nullptr ? Value() : reversed(*separator, meter);
  const Value found =
      split(backwards.as_text(), separator == nullptr ? nullptr : &mirrored, count, meter);
  List parts;
  for (const Value& part : found.as_list()) parts.push_back(reversed(part, meter));
  std::ranges::reverse(parts);
  return Value::list(std::move(parts));
}

Value replace(const Text& text, std::string_view old, const Text& with, int64_t count,
              Meter& meter) {
  Text result;
  size_t done = 0;
  for (size_t at = 0; count != 0 && (at = find(text.bytes(), old, at, meter)) != kNone;) {
    // An empty text is found between any two bytes, but counts only between characters.
    if (start_of(text.bytes(), at).size() == at) {
      result.append(text, done, at, meter);
      result.append(with, meter);
      done = at + old.size();
      if (count > 0) --count;
    }
    at += std::max<size_t>(old.size(), 1);
  }
  result.append(text, done, text.size(), meter);
  return Value::string(std::move(result));
}

Value split_lines(const Text& text, bool keep_ends, Meter& meter) {
  constexpr std::u32string_view kBreaks = U"\n\r\v\f\x1C\x1D\x1E\x85\u2028\u2029";
  meter.spend(text.size() / 2);
  List lines;
  size_t start = 0;
  text.for_each([&](char32_t character, size_t begin, size_t end) {
    if (begin < start || kBreaks.find(character) == kNone) return;
    if (text.bytes().substr(begin).starts_with("\r\n")) ++end;
    lines.push_back(Value::string(text.part(start, keep_ends ? end : begin, meter)));
    start = end;
  });
  if (start < text.size()) lines.push_back(Value::string(text.part(start, text.size(), meter)));
  return Value::list(std::move(lines));
}

Value join(const List& items, const Value& separator, Meter& meter) {
  meter.spend(items.size());
  Text text;
  for (const Value& each : items) {
    if (&each != items.data()) print(separator, text, meter);
    print(each, text, meter);
  }
  return Value::string(std::move(text));
}

Value change_case(const Text& text, Capitals capitals, Meter& meter) {
  constexpr char32_t kSigma = 0x3A3, kFinalSigma = 0x3C2;
  Text result;
  std::optional<char32_t> previous;
  text.for_each([&](char32_t character, size_t begin, size_t end) {
    std::string_view rest = text.bytes().substr(end);
    const bool final_sigma = character == kSigma && previous && is_cased(*previous) &&
                             (rest.empty() || !is_cased(pop_front(rest)));
    const bool as_title = capitals == Capitals::First || capitals == Capitals::AfterNonLetter;
    result.append(is_capital(capitals, previous) ? uppercase(character, as_title)
                                                 : lowercase(final_sigma ? kFinalSigma : character),
                  text.author(begin), meter);
    previous = character;
  });
  return Value::string(std::move(result));
}

Value format_percent(const Text& format, const List& values, Meter& meter) {
  Text result;
  size_t done = 0, used = 0;
  for (size_t at = 0; (at = format.bytes().find('%', done)) != kNone; done = at + 2) {
    const std::string_view letter = format.bytes().substr(at + 1, 1);
    result.append(format, done, letter == "%" ? at + 1 : at, meter);
    if (letter == "%") continue;
    if (used == values.size() || (letter != "s" && letter != "d")) bad_format(format);
    const Value& value = values[used++];
    print(letter == "d" ? Value::integer(value.as_integer()) : value, result, meter);
  }
  if (used != values.size()) bad_format(format);
  result.append(format, done, format.size(), meter);
  return Value::string(std::move(result));
}

Value format_braces(const Text& format, const List& values, const Dict& named, Meter& meter) {
  const std::string_view bytes = format.bytes();
  Text result;
  size_t done = 0, next = 0;
  for (size_t at = 0; (at = bytes.find_first_of("{}", done)) != kNone;) {
    const bool doubled = bytes.substr(at + 1).starts_with(bytes[at]);
    result.append(format, done, doubled ? at + 1 : at, meter);
    const size_t end = doubled ? at + 1 : bytes.find('}', at);
    if (end == kNone || end == at) bad_format(format);
    done = end + 1;
    if (doubled) continue;
    const std::string_view field = bytes.substr(at + 1, end - at - 1);
    meter.spend_bytes(field.size());
    size_t index = field.empty() ? next++ : kNone;
    const bool numbered = std::from_chars(&bytes[at + 1], &bytes[end], index).ptr == &bytes[end];
    const Value* value =
        numbered && index < values.size() ? &values[index] : find(named, field, meter);
    if (value == nullptr) bad_format(format);
    print(*value, result, meter);
  }
  result.append(format, done, format.size(), meter);
  return Value::string(std::move(result));
}

}  // namespace rt::text::jinja
