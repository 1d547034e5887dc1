#include "runtime/tasks/text/pattern.h"

#include <stdexcept>

#include "runtime/tasks/text/regex.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// The budget is not charged for comparing a pattern's plain characters, so this bounds that work.
constexpr size_t kMaxPatternBytes = 1 << 14;

void require_short(std::string_view pattern) {
  if (pattern.size() > kMaxPatternBytes) throw std::runtime_error("a pattern is too long");
}

bool joins_previous(Delimiter delimiter, bool previous_matches, bool matches) {
  switch (delimiter) {
    case Delimiter::MergedWithPrevious: return matches && !previous_matches;
    case Delimiter::MergedWithNext: return previous_matches && !matches;
    case Delimiter::Contiguous: return matches == previous_matches;
    default: return false;
  }
}

}  // namespace

Pattern Pattern::literal(std::string_view text) {
  require_short(text);
  if (text.empty()) return regex(text);
  return Pattern([wanted = std::string(text)](std::string_view all, Budget&) {
    std::vector<Range> matches;
    for (size_t at = all.find(wanted); at != std::string_view::npos;
         at = all.find(wanted, at + wanted.size())) {
      matches.push_back({at, at + wanted.size()});
    }
    return matches;
  });
}

Pattern Pattern::regex(std::string_view expression) {
  require_short(expression);
  return Pattern([compiled = Regex(expression)](std::string_view text, Budget& budget) {
    return compiled.find_all(text, budget);
  });
}

Pattern Pattern::one_of(bool (*kind)(char32_t)) {
  return Pattern([kind](std::string_view text, Budget&) {
    std::vector<Range> matches;
    for (std::string_view rest = text; !rest.empty();) {
      const size_t begin = text.size() - rest.size();
      if (kind(pop_front(rest))) matches.push_back({begin, text.size() - rest.size()});
    }
    return matches;
  });
}

std::vector<Pattern::Part> Pattern::cut(std::string_view text, Budget& budget) const {
  std::vector<Part> parts;
  if (text.empty()) return parts;
  size_t done = 0;
  for (const Range match : find_all_(text, budget)) {
    if (match.begin > done) parts.push_back({{done, match.begin}, false});
    parts.push_back({match, true});
    done = match.end;
  }
  if (done < text.size()) parts.push_back({{done, text.size()}, false});
  return parts;
}

std::vector<Range> Pattern::split(std::string_view text, Delimiter delimiter, bool invert,
                                  Budget& budget) const {
  std::vector<Range> words;
  bool previous_matches = false;
  for (const Part& part : cut(text, budget)) {
    const bool matches = part.matches != invert;
    if (matches && delimiter == Delimiter::Removed) continue;
    if (words.empty() || !joins_previous(delimiter, previous_matches, matches)) {
      words.push_back(part.range);
    }
    words.back().end = part.range.end;
    previous_matches = matches;
  }
  std::erase_if(words, [](Range word) { return word.begin == word.end; });
  return words;
}

std::string Pattern::replace(std::string_view text, std::string_view replacement,
                             Budget& budget) const {
  std::string result;
  for (const auto& [range, matches] : cut(text, budget)) {
    if (matches) budget.spend_bytes(replacement.size());
    result += matches ? replacement : text.substr(range.begin, range.end - range.begin);
  }
  return result;
}

AlignedText Pattern::replace(AlignedView text, std::string_view replacement, Budget& budget) const {
  AlignedText result;
  for (const auto& [range, matches] : cut(text.text, budget)) {
    if (!matches) {
      result.append(text[range]);
      continue;
    }
    budget.spend_bytes(replacement.size());
    const uint32_t start = text.origins.front().begin;
    result.append(replacement, range.end == 0 ? Origin{start, start} : text.origins[range.end - 1]);
  }
  return result;
}

}  // namespace rt::text
