#include "runtime/tasks/text/layout.h"

#include <algorithm>
#include <array>

#include "runtime/core/base/error.h"
#include "runtime/tasks/text/pipeline.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

using Lengths = std::array<size_t, 2>;

/// How many tokens of each text stay. A single text has a second length of 0.
Result<Lengths> fit(Lengths lengths, size_t room, Truncation truncation) {
  if (lengths[0] + lengths[1] <= room) return lengths;
  if (truncation == Truncation::OnlyFirst || truncation == Truncation::OnlySecond) {
    const size_t cut = truncation == Truncation::OnlyFirst ? 0 : 1;
    RT_REQUIRE(lengths[1 - cut] < room,
               "the {} text may not be truncated, but has {} tokens where max_tokens leaves {} for "
               "all; shorten it, or raise max_tokens",
               std::string_view(cut == 0 ? "second" : "first"), lengths[1 - cut], room);
    lengths[cut] = room - lengths[1 - cut];
    return lengths;
  }
  const size_t shorter = lengths[0] > lengths[1] ? 1 : 0;
  lengths[shorter] = std::min(lengths[shorter], room / 2);
  lengths[1 - shorter] = room - lengths[shorter];
  return lengths;
}

size_t count_spaces(std::string_view token, char32_t (*pop)(std::string_view&)) {
  constexpr char32_t kByteLevelSpace = 0x120;
  size_t count = 0;
  for (; !token.empty(); ++count) {
    const char32_t character = pop(token);
    if (character != kByteLevelSpace && !is_whitespace(character)) break;
  }
  return count;
}

void trim_offsets(const Pipeline& pipeline, std::string_view text, std::vector<Token>& tokens) {
  for (Token& token : tokens) {
    Origin& origin = token.origin;
    std::string_view source = text.substr(origin.begin, origin.end - origin.begin);
    // An added token includes the whitespace that it has swallowed.
    const bool added = !pipeline.added_vocabulary.token(token.id).empty();
    const std::string_view spelling = added ? source : pipeline.vocabulary->token(token.id);
    size_t leading = count_spaces(spelling, pop_front), trailing = count_spaces(spelling, pop_back);
    const bool first = &token == tokens.data() || origin.begin == 0;
    if (first && pipeline.layout.has_prefix_space && leading == 1) leading = 0;
    for (; leading > 0 && !source.empty(); --leading) pop_front(source);
    origin.begin = origin.end - static_cast<uint32_t>(source.size());
    for (; trailing > 0 && !source.empty(); --trailing) pop_back(source);
    origin.end = origin.begin + static_cast<uint32_t>(source.size());
  }
}

}  // namespace

Result<Encoding> lay_out(const Pipeline& pipeline, std::span<const std::string_view> texts,
                         std::vector<std::vector<Token>> tokens, const EncodeOptions& options) {
  const Layout& layout = pipeline.layout;
  const std::vector<Slot>& slots = texts.size() == 1 ? layout.single : layout.pair;
  RT_REQUIRE(!slots.empty(), "the tokenizer has no template for a pair; encode one text at a time");
  const size_t markers = options.add_special_tokens ? slots.size() - texts.size() : 0;
  RT_REQUIRE(options.max_tokens >= markers,
             "max_tokens must be at least {}, to hold the special tokens", markers);
  const Result<Lengths> kept = fit(
      {tokens[0].size(), texts.size() == 1 ? 0 : tokens[1].size()}, options.max_tokens - markers,
      texts.size() == 1 ? Truncation::LongestFirst : options.truncation);
  RT_TRY(kept.status());

  Encoding result;
  for (size_t i = 0; i < texts.size(); ++i) {
    const size_t excess = tokens[i].size() - (*kept)[i];
    result.truncated += excess;
    if (layout.truncates_left) {
      tokens[i].erase(tokens[i].begin(), tokens[i].begin() + static_cast<ptrdiff_t>(excess));
    }
    tokens[i].resize((*kept)[i]);
    if (layout.trims_offsets) trim_offsets(pipeline, texts[i], tokens[i]);
  }
  const size_t total = (*kept)[0] + (*kept)[1] + markers;
  result.ids.reserve(total);
  result.segment_ids.reserve(total);
  result.sources.reserve(total);
  for (const Slot& slot : slots) {
    const auto add = [&](int32_t id, const TokenSource& source) {
      result.ids.push_back(id);
      result.segment_ids.push_back(slot.segment);
      result.sources.push_back(source);
    };
    if (slot.text < 0) {
      if (options.add_special_tokens) add(slot.marker, {});
      continue;
    }
    for (const Token& token : tokens[static_cast<size_t>(slot.text)]) {
      add(token.id, {slot.text, token.word, token.origin.begin, token.origin.end});
    }
  }
  return result;
}

}  // namespace rt::text
