#include <algorithm>
#include <sstream>

#include "converter/labels/formats.h"
#include "converter/warning.h"

namespace rt::converter::labels {
namespace {

struct Numbered {
  Label label;
  /// Whether more than a space follows the number, which is then no part of the name.
  bool marked = false;
  /// Whether the mark may be part of a number, as in "0.5", "1,000" or "12:30".
  bool may_be_number = false;
};

std::optional<Numbered> as_numbered(std::string_view line) {
  const size_t digits = line.find_first_not_of("0123456789");
  const std::optional<int64_t> index = as_integer(line.substr(0, digits));
  if (!index || digits == std::string_view::npos) return std::nullopt;
  std::string_view name = trimmed(line.substr(digits));
  const bool marked = name.find_first_of(":,;.)=") == 0;
  const bool may_be_number = marked && name.find_first_of("0123456789") == 1;
  if (!marked && line[digits] != ' ') return std::nullopt;
  if (marked) name = trimmed(name.substr(1));
  if (name.size() > 1 && name.find_first_of("'\"") == 0 && name.back() == name[0]) {
    name = name.substr(1, name.size() - 2);
  }
  return Numbered{{*index, std::string(name)}, marked, may_be_number};
}

}  // namespace

std::vector<Label> from_lines(const std::string& text, const std::string& source) {
  std::vector<Label> plain, numbered;
  int64_t count = 0;
  int64_t marked = 0, numbers = 0;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    plain.push_back({std::ssize(plain), std::string(trimmed(line))});
    if (plain.back().name.empty()) continue;
    ++count;
    if (const std::optional<Numbered> parts = as_numbered(plain.back().name)) {
      numbered.push_back(parts->label);
      marked += parts->marked ? 1 : 0;
      numbers += parts->may_be_number ? 1 : 0;
    }
  }
  if (count == 0 || std::ssize(numbered) < count) return plain;
  if (marked == count && numbers < count) return numbered;
  // Names may start with numbers of their own, such as "20 km/h" or "1 star".
  const auto [least, most] = std::ranges::minmax(numbered, {}, &Label::index);
  if (numbers > 0 || most.index >= 2 * count) return plain;
  if (least.index == 0) return numbered;
  warn(
      "each line of '{}' starts with a number, but none with 0, so the numbers are kept as parts "
      "of the names; if they are indices, put a colon after each",
      source);
  return plain;
}

}  // namespace rt::converter::labels
