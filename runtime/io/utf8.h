// The little of UTF-8 that the tools need. They can be built without rt::text and its utf8proc.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace rt::io {

struct Character {
  char32_t code;
  size_t bytes;
};

/// Nothing unless the text, which must not be empty, starts with well-formed UTF-8.
std::optional<Character> first_character(std::string_view text);

void append_character(std::string& text, char32_t code);

}  // namespace rt::io
