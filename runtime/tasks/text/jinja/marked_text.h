#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/jinja/meter.h"

namespace rt::text::jinja {

/// In the order of how far a prompt trusts them.
enum class Author : char { User, Assistant, Template };

/// UTF-8 in which each byte keeps its author, through all that a template does with it.
class Text {
 public:
  Text() = default;
  Text(std::string_view bytes, Author author)
      : bytes_(bytes), authors_(bytes.size(), static_cast<char>(author)) {}

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  Author author(size_t index) const { return static_cast<Author>(authors_[index]); }
  /// The least trusted author of these bytes.
  Author least_author(size_t begin, size_t end) const;

  Text part(size_t begin, size_t end, Meter& meter) const;
  void append(const Text& text, Meter& meter) { append(text, 0, text.size(), meter); }
  void append(const Text& text, size_t begin, size_t end, Meter& meter);
  void append(std::string_view bytes, Author author, Meter& meter);

  /// Calls `visit(character, begin, end)` for each character.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (size_t begin = 0, end = 0; begin < size(); begin = end) {
      const char32_t character = character_at(begin, end);
      visit(character, begin, end);
    }
  }

 private:
  char32_t character_at(size_t begin, size_t& end) const;

  std::string bytes_, authors_;
};

/// Python's whitespace, which is Unicode's and four separators of ASCII.
bool is_space(char32_t character);
/// Removes that whitespace at the end that `pop` takes from.
std::string_view without_spaces(std::string_view text, char32_t (*pop)(std::string_view&));
/// As std::string_view::find, with a charge for the work.
size_t find(std::string_view text, std::string_view wanted, size_t from, Meter& meter);

}  // namespace rt::text::jinja
