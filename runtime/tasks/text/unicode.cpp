#include "runtime/tasks/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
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

/// NFD or NFKD. The library's own takes quadratic time on a long run of marks.
std::vector<utf8proc_int32_t> decompose(std::string_view text, bool compatible = false) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  std::vector<utf8proc_int32_t> characters;
  while (!text.empty()) {
    std::array<utf8proc_int32_t, 18> parts{};  // No decomposition is longer.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(pop_front(text)),
                                               parts.data(), 18, options, nullptr);
    characters.insert(characters.end(), parts.begin(),
                      parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, 18));
  }
  for (auto end = characters.begin(); end != characters.end();) {
    const auto marks = std::find_if(end, characters.end(), combining_class);
    end = std::find_if_not(marks, characters.end(), combining_class);
    std::ranges::stable_sort(marks, end, {}, combining_class);
  }
  return characters;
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

std::string normalize(std::string_view text, NormalForm form) {
  constexpr auto kCompose = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  // Older releases of utf8proc lose this vowel after a Hangul syllable, so a run ends before it.
  constexpr utf8proc_int32_t kVowel = 0x11A7;
  std::vector<utf8proc_int32_t> characters = decompose(text, form.compatible);
  std::string result;
  for (auto run = characters.begin(); run != characters.end();) {
    const auto end = std::find(run + 1, characters.end(), kVowel);
    const auto count =
        form.composed ? utf8proc_normalize_utf32(&*run, end - run, kCompose) : end - run;
    for (utf8proc_ssize_t i = 0; i < count; ++i) append(result, static_cast<char32_t>(run[i]));
    run = end;
  }
  return result;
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
