#include "runtime/tasks/text/encode_prompt.h"

#include <string>

#include "runtime/tasks/text/encode.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

using jinja::Author;

/// Adds the tags in `text` that are `trusted`. An opening tag brings its closing one, and the
/// reverse.
template <class Trusted>
void add_tags(const Pipeline& pipeline, std::string_view text, const Trusted& trusted, IdSet& ids) {
  for (size_t at = 0; (at = text.find_first_of("<[", at)) != std::string_view::npos; ++at) {
    if (!trusted(at, at + 1)) continue;
    const std::string tag(leading_tag(text.substr(at)));
    if (tag.empty() || !trusted(at, at + tag.size())) continue;
    const std::string partner =
        tag[1] == '/' ? tag[0] + tag.substr(2) : tag.substr(0, 1) + '/' + tag.substr(1);
    for (const std::string_view each : {std::string_view(tag), std::string_view(partner)}) {
      if (const auto id = pipeline.added_vocabulary.find(each)) ids.insert(*id);
    }
  }
}

}  // namespace

std::string_view leading_tag(std::string_view text) {
  constexpr size_t kMaxBytes = 128;
  if (!text.starts_with('<') && !text.starts_with('[')) return {};
  const size_t end = text.substr(0, kMaxBytes).find(text[0] == '<' ? '>' : ']');
  return end == std::string_view::npos ? std::string_view() : text.substr(0, end + 1);
}

Result<std::vector<int64_t>> encode_prompt(const Pipeline& pipeline, const jinja::Text& prompt,
                                           std::string_view literals, size_t context) {
  const std::string_view text = prompt.bytes();
  IdSet ids = pipeline.special_ids;
  add_tags(
      pipeline, literals, [](size_t, size_t) { return true; }, ids);
  add_tags(
      pipeline, text,
      [&](size_t begin, size_t end) { return prompt.least_author(begin, end) == Author::Template; },
      ids);
  const auto counts = [&](int32_t id, Origin origin) {
    // A normalizer may have put the space before a token into it, and that may be anyone's.
    const std::string_view spelling = text.substr(origin.begin, origin.end - origin.begin);
    const size_t spaces = spelling.size() - trim(spelling, pop_front).size();
    const size_t begin = origin.begin + (spaces < spelling.size() ? spaces : 0);
    return !spelling.empty() &&
           prompt.least_author(begin, origin.end) >=
               (pipeline.special_ids.contains(id) ? Author::Template : Author::Assistant);
  };

  // A prompt that is far too long is refused by its start. Few texts take this many bytes for each
  // token, so most that fit are encoded only once.
  constexpr uint64_t kBytesPerToken = 8;
  // A cut changes only the tokens near it, which are far fewer than this.
  constexpr uint64_t kTokensNearCut = 1024;
  const uint64_t too_many = std::min(context, text.size()) + kTokensNearCut;
  for (uint64_t bytes = kBytesPerToken * too_many; bytes < text.size(); bytes *= 4) {
    const std::string_view start = start_of(text, static_cast<size_t>(bytes));
    const size_t count = encode_text(pipeline, start, {&ids, counts}).size();
    RT_REQUIRE(count < too_many,
               "the prompt has {} tokens in the first {} of its {} bytes, but the model's context "
               "holds {}; shorten it, or convert with a larger --context",
               count, start.size(), text.size(), context);
  }
  const std::vector<Token> tokens = encode_text(pipeline, text, {&ids, counts});
  RT_REQUIRE(tokens.size() <= context,
             "the prompt has {} tokens, but the model's context holds {}; shorten it, or convert "
             "with a larger --context",
             tokens.size(), context);
  std::vector<int64_t> result;
  result.reserve(tokens.size());
  for (const Token& token : tokens) result.push_back(token.id);
  return result;
}

}  // namespace rt::text
