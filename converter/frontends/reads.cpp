#include "converter/frontends/reads.h"

#include <algorithm>

#include "converter/error.h"

namespace rt::converter {

std::vector<std::string_view> words_of(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    words.push_back(list.substr(0, list.find(' ')));
    list.remove_prefix(std::min(words.back().size() + 1, list.size()));
  }
  return words;
}

bool Inert::contains(std::string_view name) const {
  return names == "*" || std::ranges::count(words_of(names), name) > 0;
}

void Reads::require(std::string_view kind, std::string_view name, Inert inert) const {
  if (names_.contains(name) || inert.contains(name)) return;
  fail(
      "its {} '{}' is not supported, and may change the result; export the model without it, or "
      "use a newer librt",
      kind, name);
}

void require_known_version(std::string_view what, int64_t version, int64_t newest) {
  if (version <= newest) return;
  fail(
      "{} {} is newer than {}, the newest that is known; export the model for an older one, or use "
      "a newer librt",
      what, version, newest);
}

}  // namespace rt::converter
