#include "runtime/tasks/text/jinja/marked_text.h"

#include <algorithm>

#include "runtime/tasks/text/unicode.h"

namespace rt::text::jinja {

Author Text::least_author(size_t begin, size_t end) const {
  Author least = Author::Template;
  for (size_t i = begin; i < end; ++i) least = std::min(least, author(i));
  return least;
}

Text Text::part(size_t begin, size_t end, Meter& meter) const {
  meter.spend_items(2);
  Text result;
  result.append(*this, begin, end, meter);
  return result;
}

void Text::append(const Text& text, size_t begin, size_t end, Meter& meter) {
  meter.spend_bytes(end - begin);
  meter.require_room(uint64_t{size()} + (end - begin));
  bytes_.append(text.bytes_, begin, end - begin);
  authors_.append(text.authors_, begin, end - begin);
}

void Text::append(std::string_view bytes, Author author, Meter& meter) {
  meter.spend_bytes(bytes.size());
  meter.require_room(uint64_t{size()} + bytes.size());
  bytes_ += bytes;
  authors_.append(bytes.size(), static_cast<char>(author));
}

char32_t Text::character_at(size_t begin, size_t& end) const {
  std::string_view rest = bytes().substr(begin);
  const char32_t character = pop_front(rest);
  end = size() - rest.size();
  return character;
}

bool is_space(char32_t character) {
  return (character >= 0x1C && character <= 0x1F) || is_whitespace(character);
}

std::string_view without_spaces(std::string_view text, char32_t (*pop)(std::string_view&)) {
  for (std::string_view rest = text; !rest.empty() && is_space(pop(rest));) text = rest;
  return text;
}

size_t find(std::string_view text, std::string_view wanted, size_t from, Meter& meter) {
  if (wanted.empty()) return from <= text.size() ? from : std::string_view::npos;
  while (from < text.size()) {
    const size_t at = text.find(wanted[0], from);
    meter.spend_bytes((std::min(at, text.size()) - from + wanted.size()) / 4);
    if (at == std::string_view::npos || text.substr(at).starts_with(wanted)) return at;
    from = at + 1;
  }
  return std::string_view::npos;
}

}  // namespace rt::text::jinja
