// Text on its way through a tokenizer's stages. Each byte remembers the characters of the caller's
// text that it stands for, which gives tokens their offsets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {

/// Bytes of the caller's text.
struct Origin {
  uint32_t begin = 0, end = 0;
};

/// Bytes of the text that a function was given.
struct Range {
  size_t begin = 0, end = 0;
};

struct AlignedView {
  std::string_view text;
  /// One for each byte.
  std::span<const Origin> origins;

  AlignedView operator[](Range range) const {
    const size_t size = range.end - range.begin;
    return {text.substr(range.begin, size), origins.subspan(range.begin, size)};
  }
  /// Of the whole text, which must not be empty.
  Origin origin() const { return {origins.front().begin, origins.back().end}; }

  /// Calls `visit(character, origin)` for each character.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::string_view rest = text; !rest.empty();) {
      const Origin from = origins[text.size() - rest.size()];
      visit(pop_front(rest), from);
    }
  }
};

class AlignedText {
 public:
  AlignedText() = default;
  explicit AlignedText(AlignedView view) { append(view); }
  /// A part of the caller's text, which starts at byte `start` of it.
  static AlignedText original(std::string_view text, size_t start);

  void append(AlignedView view);
  void append(std::string_view text, Origin origin);
  void append(char32_t character, Origin origin);

  size_t size() const { return text_.size(); }
  AlignedView view() const { return {text_, origins_}; }

 private:
  std::string text_;
  std::vector<Origin> origins_;
};

/// A list of words, none of them empty, in one buffer.
class Words {
 public:
  /// What is appended here belongs to the word that the next finish_word() ends.
  AlignedText& text() { return text_; }
  void finish_word();
  void add(AlignedView word);

  size_t size() const { return ends_.size(); }
  AlignedView operator[](size_t index) const {
    return text_.view()[{index == 0 ? 0 : ends_[index - 1], ends_[index]}];
  }

 private:
  AlignedText text_;
  std::vector<size_t> ends_;
};

}  // namespace rt::text
