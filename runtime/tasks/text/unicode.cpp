#include "runtime/tasks/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace rt::text {
namespace {

utf8proc_ssize_t decode(std::string_view text, utf8proc_int32_t& character) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                          static_cast<utf8proc_ssize_t>(std::min<size_t>(text.size(), 4)),
                          &character);
}

bool in_categories(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  return category >= first && category <= last;
}

bool in_category(char32_t character, utf8proc_category_t category) {
  return in_categories(character, category, category);
}

/// The length of the character that `bytes` start, and how many of them are right for it.
std::pair<size_t, size_t> measure_character(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return {1, 1};
  if (lead < 0xC2 || lead > 0xF4) return {1, 0};
  const size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  // The second byte rules out long forms, surrogates and what lies beyond U+10FFFF.
  uint8_t low = 0x80, high = 0xBF;
  if (lead == 0xE0) low = 0xA0;
  if (lead == 0xF0) low = 0x90;
  if (lead == 0xED) high = 0x9F;
  if (lead == 0xF4) high = 0x8F;
  size_t right = 1;
  for (; right < std::min(length, bytes.size()); ++right, low = 0x80, high = 0xBF) {
    const auto byte = static_cast<uint8_t>(bytes[right]);
    if (byte < low || byte > high) break;
  }
  return {length, right};
}

}  // namespace

std::optional<size_t> find_invalid_utf8(std::string_view text) {
  utf8proc_int32_t character = 0;
  for (size_t offset = 0; offset < text.size();) {
    const auto length = decode(text.substr(offset), character);
    if (length <= 0) return offset;
    offset += static_cast<size_t>(length);
  }
  return std::nullopt;
}

std::string take_characters(std::string& bytes) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const auto [length, right] = measure_character(rest);
    if (right < length && right == rest.size()) break;
    text += right == length ? rest.substr(0, length) : kReplacement;
    rest.remove_prefix(std::max<size_t>(right, 1));
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

std::string_view start_of(std::string_view text, size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

size_t count_characters(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

char32_t pop_front(std::string_view& text) {
  if (const auto byte = static_cast<uint8_t>(text[0]); byte < 0x80) {
    text.remove_prefix(1);
    return byte;
  }
  utf8proc_int32_t character = 0;
  text.remove_prefix(static_cast<size_t>(decode(text, character)));
  return static_cast<char32_t>(character);
}

char32_t pop_back(std::string_view& text) {
  size_t start = text.size() - 1;
  while ((text[start] & 0xC0) == 0x80) --start;
  std::string_view last = text.substr(start);
  text.remove_suffix(last.size());
  return pop_front(last);
}

void append(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(length));
}

std::string_view trim(std::string_view text, char32_t (*pop)(std::string_view&)) {
  for (std::string_view rest = text; !rest.empty() && is_whitespace(pop(rest));) text = rest;
  return text;
}

bool is_whitespace(char32_t character) {
  return (character >= '\t' && character <= '\r') || character == 0x85 ||
         in_categories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool is_word_character(char32_t character) {
  const bool joiner = character == 0x200C || character == 0x200D;
  return joiner || in_categories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         in_category(character, UTF8PROC_CATEGORY_PC);
}

bool is_control(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool is_punctuation(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool is_mark(char32_t character) {
  return in_categories(character, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool is_nonspacing_mark(char32_t character) { return in_category(character, UTF8PROC_CATEGORY_MN); }

std::string lowercase(char32_t character) {
  std::string result;
  append(result, static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character))));
  // The dotted capital I is the one letter whose lower case is two characters.
  if (character == 0x130) append(result, 0x307);
  return result;
}

}  // namespace rt::text
