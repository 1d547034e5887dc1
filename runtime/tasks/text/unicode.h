// Characters of UTF-8 text. All but the first three functions require the text to be valid.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rt::text {

/// U+FFFD.
inline constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

/// The offset of the first byte that is not part of a character.
std::optional<size_t> find_invalid_utf8(std::string_view text);
/// Moves the characters out of `bytes`, with U+FFFD for each stretch that cannot be one. It leaves
/// the start of a character that further bytes may complete.
std::string take_characters(std::string& bytes);
/// As many whole characters as fit in `bytes`.
std::string_view start_of(std::string_view text, size_t bytes);

bool is_ascii(std::string_view text);
size_t count_characters(std::string_view text);

/// Remove and return one character of a text that is not empty.
char32_t pop_front(std::string_view& text);
char32_t pop_back(std::string_view& text);
void append(std::string& text, char32_t character);
/// Removes the whitespace at the end that `pop` takes from.
std::string_view trim(std::string_view text, char32_t (*pop)(std::string_view&));

/// Unicode's White_Space property.
bool is_whitespace(char32_t character);
/// What \w matches in a regular expression.
bool is_word_character(char32_t character);
/// Categories Cc, Cf and Co.
bool is_control(char32_t character);
/// The categories P*.
bool is_punctuation(char32_t character);
/// The categories M*, and Mn alone.
bool is_mark(char32_t character);
bool is_nonspacing_mark(char32_t character);

/// Without regard to the character's neighbours.
std::string lowercase(char32_t character);

}  // namespace rt::text
