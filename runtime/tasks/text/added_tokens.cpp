#include "runtime/tasks/text/added_tokens.h"

#include <algorithm>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

bool touches_word(std::string_view before, std::string_view after) {
  return (!before.empty() && is_word_character(pop_back(before))) ||
         (!after.empty() && is_word_character(pop_front(after)));
}

}  // namespace

void AddedTokens::add(const AddedToken& token) {
  if (token.content.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(token.content[0]));
  by_content_.insert_or_assign(token.content, token);
}

const AddedToken* AddedTokens::longest_prefix_of(std::string_view text, Budget& budget) const {
  if (text.empty() || !first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  // The last token that sorts before the text starts with every token that the text starts with.
  while (true) {
    auto entry = by_content_.upper_bound(text);
    if (entry == by_content_.begin()) return nullptr;
    const auto& [content, token] = *--entry;
    text = {text.begin(), std::ranges::mismatch(text, content).in1};
    budget.spend(text.size() + 1);
    if (text.size() == content.size()) return &token;
  }
}

std::vector<Segment> AddedTokens::split(std::string_view text, const Filter& allowed,
                                        Budget& budget) const {
  std::vector<Segment> segments;
  size_t plain_start = 0;
  for (size_t position = 0; position < text.size();) {
    const AddedToken* token = longest_prefix_of(text.substr(position), budget);
    while (token != nullptr && !allowed(token->id, {position, position + token->content.size()})) {
      budget.spend(token->content.size());
      token = longest_prefix_of(text.substr(position, token->content.size() - 1), budget);
    }
    if (token == nullptr) {
      ++position;
      continue;
    }
    const size_t start = position;
    position += token->content.size();
    if (token->single_word && touches_word(text.substr(0, start), text.substr(position))) continue;

    const std::string_view plain = text.substr(plain_start, start - plain_start);
    const size_t plain_end = token->strip_left ? plain_start + trim(plain, pop_back).size() : start;
    if (token->strip_right) position = text.size() - trim(text.substr(position), pop_front).size();
    segments.push_back({{plain_start, plain_end}, token->id, {plain_end, position}});
    plain_start = position;
  }
  segments.push_back({{plain_start, text.size()}, std::nullopt, {}});
  return segments;
}

}  // namespace rt::text
