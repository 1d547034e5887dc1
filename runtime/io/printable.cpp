#include "runtime/io/printable.h"

#include <bit>
#include <cstdint>
#include <optional>

namespace rt::io {
namespace {

struct Character {
  char32_t code;
  size_t bytes;
};

/// Nothing unless the text starts with well-formed UTF-8.
std::optional<Character> first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  char32_t code = lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (next & 0x3F);
  }
  const char32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
  if (code < least || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return std::nullopt;
  return Character{code, bytes};
}

bool steers(char32_t code) {
  const bool control = code < ' ' || (code >= 0x7F && code <= 0x9F);
  const bool layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return control || layout;
}

std::string clean(std::string_view text, bool keep_lines) {
  std::string result;
  while (!text.empty()) {
    const std::optional<Character> next = first_character(text);
    const bool kept = next && (!steers(next->code) || (keep_lines && next->code == '\n'));
    result += kept ? text.substr(0, next->bytes) : "?";
    text.remove_prefix(next ? next->bytes : 1);
  }
  return result;
}

}  // namespace

std::string printable(std::string_view name) { return clean(name, false); }

std::string printable_lines(std::string_view message) { return clean(message, true); }

}  // namespace rt::io
