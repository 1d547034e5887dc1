#include "runtime/files/printable.h"

#include <utf8cpp/utf8.h>

namespace rt::io {
namespace {

/// A control character, a line separator, or one that changes the direction of writing.
bool is_control(char32_t code) {
  const bool layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return layout || code < ' ' || (code >= 0x7F && code <= 0x9F);
}

std::string clean(std::string_view text, bool keep_lines) {
  std::u32string codes = utf8::utf8to32(utf8::replace_invalid(text, U'?'));
  for (char32_t& code : codes) {
    if (is_control(code) && !(keep_lines && code == '\n')) code = '?';
  }
  return utf8::utf32to8(codes);
}

}  // namespace

std::string printable(std::string_view name) { return clean(name, false); }

std::string printable_lines(std::string_view message) { return clean(message, true); }

}  // namespace rt::io
