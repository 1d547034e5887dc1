#include "runtime/tasks/text/pattern.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>
#include <utility>

namespace rt::text {
namespace {

/// These options make PCRE2 report every step of a match to Meter, which charges the budget.
constexpr uint32_t kMetered = PCRE2_AUTO_CALLOUT | PCRE2_NO_START_OPTIMIZE;
/// Bounds the memory that one match may use for backtracking.
constexpr uint32_t kMaxBacktrackKib = 64 * 1024;

PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 128> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's \s takes U+180E too, which Unicode and the reference no longer count as a space.
std::string spell_out_spaces(std::string_view expression) {
  const std::string spaces = R"(\t-\r\x{85}\p{Z})";
  std::string result;
  bool in_class = false;
  while (!expression.empty()) {
    const std::string_view item = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    expression.remove_prefix(item.size());
    if (item == "[" || item == "]") in_class = item == "[";
    if (item == "\\s") {
      result += in_class ? spaces : "[" + spaces + "]";
    } else if (item == "\\S" && !in_class) {
      result += "[^" + spaces + "]";
    } else {
      result += item;
    }
  }
  return result;
}

bool joins_previous(Delimiter delimiter, bool previous_matches, bool matches) {
  switch (delimiter) {
    case Delimiter::MergedWithPrevious: return matches && !previous_matches;
    case Delimiter::MergedWithNext: return previous_matches && !matches;
    case Delimiter::Contiguous: return matches == previous_matches;
    default: return false;
  }
}

/// PCRE2's own limit starts afresh at each position, and does not count what a repeat scans. So it
/// calls this before each item of a pattern.
struct Meter {
  Budget& budget;
  size_t position = 0;

  static int charge(pcre2_callout_block* block, void* self) {
    Meter& meter = *static_cast<Meter*>(self);
    const size_t now = block->current_position;
    const size_t scanned = now - std::min(now, std::exchange(meter.position, now));
    return meter.budget.try_spend(1 + scanned) ? 0 : PCRE2_ERROR_CALLOUT;
  }
};

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

}  // namespace

Pattern::Pattern(std::string_view source, uint32_t options) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(units(source), source.size(), options | PCRE2_UTF | kMetered,
                                   &error, &offset, nullptr);
  if (code == nullptr) throw std::runtime_error("a pattern does not compile: " + describe(error));
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

Pattern Pattern::literal(std::string_view text) { return {text, PCRE2_LITERAL}; }

Pattern Pattern::regex(std::string_view expression) {
  return {spell_out_spaces(expression), PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C};
}

std::vector<Pattern::Piece> Pattern::cut(std::string_view text, Budget& budget) const {
  const auto match = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  Meter meter{budget};
  pcre2_set_callout(context.get(), Meter::charge, &meter);
  pcre2_set_heap_limit(context.get(), kMaxBacktrackKib);

  std::vector<Piece> pieces;
  size_t done = 0;
  // An empty match may not touch the match before it.
  for (uint32_t options = 0; !text.empty(); options = PCRE2_NOTEMPTY_ATSTART) {
    // PCRE2 would otherwise check the rest of the text anew for each match.
    const int result =
        pcre2_match(static_cast<const pcre2_code*>(code_.get()), units(text), text.size(), done,
                    options | PCRE2_NO_UTF_CHECK, match.get(), context.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result == PCRE2_ERROR_CALLOUT) throw Budget::exhausted();
    if (result < 0) throw std::runtime_error("a pattern cannot be matched: " + describe(result));
    if (bounds[0] < done || bounds[1] < bounds[0]) {
      throw std::runtime_error("a pattern matches backwards");
    }
    if (bounds[0] > done) pieces.push_back({text.substr(done, bounds[0] - done), false});
    pieces.push_back({text.substr(bounds[0], bounds[1] - bounds[0]), true});
    done = bounds[1];
  }
  if (done < text.size()) pieces.push_back({text.substr(done), false});
  return pieces;
}

std::vector<std::string> Pattern::split(std::string_view text, Delimiter delimiter, bool invert,
                                        Budget& budget) const {
  std::vector<std::string> words;
  bool previous_matches = false;
  for (const Piece& piece : cut(text, budget)) {
    const bool matches = piece.matches != invert;
    if (matches && delimiter == Delimiter::Removed) continue;
    if (words.empty() || !joins_previous(delimiter, previous_matches, matches)) {
      words.emplace_back();
    }
    words.back() += piece.text;
    previous_matches = matches;
  }
  std::erase(words, "");
  return words;
}

std::string Pattern::replace(std::string_view text, std::string_view replacement,
                             Budget& budget) const {
  std::string result;
  for (const Piece& piece : cut(text, budget)) {
    if (piece.matches) budget.spend_bytes(replacement.size());
    result += piece.matches ? replacement : piece.text;
  }
  return result;
}

}  // namespace rt::text
