#include "runtime/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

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

int combining_class(utf8proc_int32_t character) {
  return utf8proc_get_property(character)->combining_class;
}

/// NFD. The library's own takes quadratic time on a long run of marks.
std::vector<utf8proc_int32_t> decompose(std::string_view text) {
  std::vector<utf8proc_int32_t> characters;
  while (!text.empty()) {
    std::array<utf8proc_int32_t, 4> parts{};  // No canonical decomposition is longer.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(pop_front(text)),
                                               parts.data(), 4, UTF8PROC_DECOMPOSE, nullptr);
    characters.insert(characters.end(), parts.begin(),
                      parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, 4));
  }
  for (auto end = characters.begin(); end != characters.end();) {
    const auto marks = std::find_if(end, characters.end(), combining_class);
    end = std::find_if_not(marks, characters.end(), combining_class);
    std::ranges::stable_sort(marks, end, {}, combining_class);
  }
  return characters;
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

char32_t pop_front(std::string_view& text) {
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
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(length));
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

std::string strip_accents(std::string_view text) {
  std::string result;
  for (const char32_t character : decompose(text)) {
    if (!in_category(character, UTF8PROC_CATEGORY_MN)) append(result, character);
  }
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto character = static_cast<utf8proc_int32_t>(pop_front(text));
    append(result, static_cast<char32_t>(utf8proc_tolower(character)));
    // The dotted capital I is the one letter whose lower case is two characters.
    if (character == 0x130) append(result, 0x307);
  }
  return result;
}

}  // namespace rt::text
