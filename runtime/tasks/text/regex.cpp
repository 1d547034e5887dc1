// Oniguruma's own limits start afresh at each search, and do not count what a repeat scans. So the
// expression gets a callout at its start and after each repeat, group and bar, which is wherever
// matching resumes after a jump. The callout charges the budget for the distance from the last one.
#include "runtime/tasks/text/regex.h"

#include <oniguruma.h>

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/tasks/text/unicode.h"
#include "runtime/tasks/text/unsupported.h"

namespace rt::text {
namespace {

constexpr std::string_view kCallout = "(?{.})";
/// Bounds the memory that one match may use for backtracking, at about 100 MB.
constexpr unsigned kMaxBacktrackEntries = 1 << 21;
/// A counted repeat that fails part way reaches no callout.
constexpr size_t kMaxCountDigits = 3;
constexpr size_t kNone = std::string_view::npos;

const OnigUChar* units(std::string_view text) {
  return reinterpret_cast<const OnigUChar*>(text.empty() ? "" : text.data());
}

std::string describe(int error, OnigErrorInfo info = {}) {
  std::array<OnigUChar, ONIG_MAX_ERROR_MESSAGE_LEN> message{};
  onig_error_code_to_str(message.data(), error, &info);
  return reinterpret_cast<const char*>(message.data());
}

std::shared_ptr<void> compile(std::string_view expression) {
  static const int initialized = [] {
    OnigEncoding encoding = ONIG_ENCODING_UTF8;
    return onig_initialize(&encoding, 1);
  }();
  OnigRegex regex = nullptr;
  OnigErrorInfo info{};
  const int error =
      initialized != ONIG_NORMAL
          ? initialized
          : onig_new(&regex, units(expression), units(expression) + expression.size(),
                     ONIG_OPTION_NONE, ONIG_ENCODING_UTF8, ONIG_SYNTAX_ONIGURUMA, &info);
  if (error != ONIG_NORMAL) {
    throw std::runtime_error("a pattern does not compile: " + describe(error, info));
  }
  return {regex, onig_free};
}

[[noreturn]] void refuse(std::string_view construct) {
  throw Unsupported("pattern with", std::string(construct),
                    "patterns without back references, calls, conditions, comments, control "
                    "escapes and counts above 999");
}

// Each of these gives the bytes of the construct that `rest` starts with.

size_t escape_size(std::string_view rest) {
  if (rest.size() < 2) return 1;
  if (std::string_view("123456789gkcCM").find(rest[1]) != kNone) refuse(rest.substr(0, 2));
  const bool braced = std::string_view("pPxo").find(rest[1]) != kNone && rest.substr(2, 1) == "{";
  return braced ? std::min(rest.find('}'), rest.size() - 1) + 1 : 2;
}

size_t class_size(std::string_view rest) {
  size_t size = 0, depth = 0;
  do {
    const std::string_view here = rest.substr(size);
    if (here[0] == '[') {
      ++depth;
      size += here.starts_with("[^") ? 2 : 1;
      // A bracket that comes first in a class does not close it.
      if (rest.substr(size).starts_with(']')) ++size;
    } else {
      if (here[0] == ']') --depth;
      size += here[0] == '\\' ? escape_size(here) : 1;
    }
  } while (depth > 0 && size < rest.size());
  return size;
}

/// 0 if it starts with no repeat.
size_t repeat_size(std::string_view rest) {
  if (rest.find_first_of("?*+") == 0) return 1;
  if (!rest.starts_with('{')) return 0;
  const size_t end = rest.find_first_not_of("0123456789,", 1);
  if (end == kNone || rest[end] != '}') return 0;
  if (rest.find_first_of(",}") > kMaxCountDigits + 1) refuse(rest.substr(0, end + 1));
  return end + 1;
}

size_t group_opening_size(std::string_view rest) {
  if (rest.starts_with("(*")) refuse("(*");
  if (!rest.starts_with("(?")) return 1;
  if (rest.substr(2, 1).find_first_of("=!<>") == 0) return 3;
  const size_t end = rest.find_first_not_of("imWDSP-", 2);
  if (end == kNone || (rest[end] != ':' && rest[end] != ')')) refuse(rest.substr(0, 3));
  return end + 1;
}

/// The expression must be one that compiles.
std::string with_callouts(std::string_view rest) {
  std::string result;
  bool due = true;
  while (!rest.empty()) {
    size_t size = repeat_size(rest.substr(0, 32));
    if (size > 0) {
      due = true;
    } else {
      if (due) result += kCallout;
      due = rest[0] == '|' || rest[0] == ')';
      switch (rest[0]) {
        case '\\': size = escape_size(rest); break;
        case '[': size = class_size(rest); break;
        case '(': size = group_opening_size(rest); break;
        default: size = 1;
      }
    }
    result += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  if (due) result += kCallout;
  return result;
}

struct Meter {
  Budget& budget;
  const OnigUChar* position;

  static int charge(OnigCalloutArgs* arguments, void* self) {
    Meter& meter = *static_cast<Meter*>(self);
    const OnigUChar* now = onig_get_current_by_callout_args(arguments);
    const ptrdiff_t scanned = std::max<ptrdiff_t>(now - std::exchange(meter.position, now), 0);
    return meter.budget.try_spend(1 + static_cast<uint64_t>(scanned)) ? int{ONIG_CALLOUT_SUCCESS}
                                                                      : ONIG_ABORT;
  }
};

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

void free_region(OnigRegion* region) { onig_region_free(region, 1); }

}  // namespace

Regex::Regex(std::string_view expression) {
  compile(expression);
  compiled_ = compile(with_callouts(expression));
}

std::vector<Range> Regex::find_all(std::string_view text, Budget& budget) const {
  const OnigUChar *begin = units(text), *end = begin + text.size();
  const auto region = owned(onig_region_new(), free_region);
  const auto parameters = owned(onig_new_match_param(), onig_free_match_param);
  Meter meter{budget, begin};
  onig_set_progress_callout_of_match_param(parameters.get(), Meter::charge);
  onig_set_callout_user_data_of_match_param(parameters.get(), &meter);
  onig_set_match_stack_limit_size_of_match_param(parameters.get(), kMaxBacktrackEntries);

  std::vector<Range> matches;
  for (size_t start = 0;;) {
    const int result =
        onig_search_with_param(static_cast<OnigRegex>(compiled_.get()), begin, end, begin + start,
                               end, region.get(), ONIG_OPTION_NONE, parameters.get());
    if (result == ONIG_MISMATCH) break;
    if (result == ONIG_ABORT || result == ONIGERR_RETRY_LIMIT_IN_MATCH_OVER) {
      throw Budget::exhausted();
    }
    if (result < 0) throw std::runtime_error("a pattern cannot be matched: " + describe(result));
    const Range match{static_cast<size_t>(region->beg[0]), static_cast<size_t>(region->end[0])};
    const auto splits_character = [&](size_t at) { return start_of(text, at).size() != at; };
    if (match.begin < start || match.end < match.begin || splits_character(match.begin) ||
        splits_character(match.end)) {
      throw std::runtime_error("a pattern matches backwards, or inside a character");
    }
    if (match.begin < match.end || matches.empty() || matches.back().end != match.end) {
      matches.push_back(match);
      start = match.end;
      continue;
    }
    std::string_view rest = text.substr(start);
    if (rest.empty()) break;
    pop_front(rest);
    start = text.size() - rest.size();
  }
  return matches;
}

}  // namespace rt::text
