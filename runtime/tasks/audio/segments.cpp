#include "runtime/tasks/audio/segments.h"

#include <algorithm>

namespace rt::audio {

Division divide(std::span<const size_t> tokens, size_t first_timestamp) {
  const auto is_timestamp = [&](size_t token) { return token >= first_timestamp; };
  const auto time_of = [&](size_t token) { return token - std::min(token, first_timestamp); };
  Division division;
  size_t begin = 0;
  const auto cut = [&](size_t end) {
    division.segments.push_back(
        {tokens.subspan(begin, end - begin), time_of(tokens[begin]), time_of(tokens[end - 1])});
    begin = end;
  };
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (is_timestamp(tokens[i - 1]) && is_timestamp(tokens[i])) cut(i);
  }
  if (division.segments.empty()) {
    TokenSegment whole = {.tokens = tokens};
    const auto last = std::find_if(tokens.rbegin(), tokens.rend(), is_timestamp);
    if (last != tokens.rend() && time_of(*last) > 0) whole.end = time_of(*last);
    division.segments.push_back(whole);
  } else if (is_timestamp(tokens.back()) && !is_timestamp(tokens[tokens.size() - 2])) {
    // A single timestamp at the end says that no more speech follows in this window.
    cut(tokens.size());
  } else {
    // As in transformers, the timestamp that opens the unfinished segment stays with the one
    // before.
    TokenSegment& last = division.segments.back();
    last.tokens = {last.tokens.data(), last.tokens.size() + 1};
    division.resume = last.end;
  }
  return division;
}

size_t count_echoes(std::span<const size_t> tokens, size_t first_timestamp) {
  constexpr size_t kFewestTimes = 3;
  const size_t count = tokens.size();
  const auto from_end = [&](size_t i) { return std::min(tokens[count - 1 - i], first_timestamp); };
  size_t most = 0;
  for (size_t period = 1; period * kFewestTimes <= count; ++period) {
    // How many tokens at the end each equal the one that stands a period before it.
    size_t echoes = 0;
    while (echoes + period < count && from_end(echoes) == from_end(echoes + period)) ++echoes;
    if (echoes >= (kFewestTimes - 1) * period) most = std::max(most, echoes);
  }
  return most;
}

}  // namespace rt::audio
