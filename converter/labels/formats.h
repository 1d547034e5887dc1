// The forms in which people save the names of classes. Messages call the file `source`.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rt::converter::labels {

struct Label {
  /// Of its class.
  int64_t index = 0;
  std::string name;
};

inline std::string_view trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
  return text.empty() ? text : text.substr(text.find_first_not_of(" \t\n"));
}

/// Nothing unless the whole text is an integer.
inline std::optional<int64_t> as_integer(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// One on each line, after its index if all lines have one, as in "0 tench" or "0: tench".
std::vector<Label> from_lines(const std::string& text, const std::string& source);

/// Whether the first line is a header of several columns, or tabs part each line.
bool looks_like_table(const std::string& text);
/// CSV or TSV.
std::vector<Label> from_table(const std::string& text, const std::string& source);

/// Whether it opens as a list or a map does, or has a key `names`.
bool looks_like_document(const std::string& text);
/// JSON, or YAML, which also covers a list or a dict as Python prints it.
std::vector<Label> from_document(const std::string& text, const std::string& source);

}  // namespace rt::converter::labels
