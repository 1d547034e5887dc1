#include "runtime/io/printable.h"

#include "runtime/io/utf8.h"

namespace rt::io {
namespace {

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
