// Characters of UTF-8 text. All but find_invalid_utf8() require the text to be valid.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rt::text {

/// The offset of the first byte that is not part of a character.
std::optional<size_t> find_invalid_utf8(std::string_view text);

/// Remove and return one character of a text that is not empty.
char32_t pop_front(std::string_view& text);
char32_t pop_back(std::string_view& text);
void append(std::string& text, char32_t character);

/// Unicode's White_Space property.
bool is_whitespace(char32_t character);
/// What \w matches in a regular expression.
bool is_word_character(char32_t character);
/// Categories Cc, Cf and Co.
bool is_control(char32_t character);
/// The categories P*.
bool is_punctuation(char32_t character);

/// Decomposes (NFD), and drops the non-spacing marks.
std::string strip_accents(std::string_view text);
/// Maps each character without regard to its neighbours.
std::string lowercase(std::string_view text);

}  // namespace rt::text
