#include "runtime/tasks/text/vocabulary.h"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

namespace rt::text {
namespace {

/// The largest id sizes a table. Real vocabularies stay below a million.
constexpr int64_t kMaxId = 1 << 22;

}  // namespace

size_t Vocabulary::slot_of(std::string_view token) const {
  for (size_t slot = std::hash<std::string_view>()(token);; ++slot) {
    slot &= table_.size() - 1;
    if (table_[slot] == kNoEntry || text_of(entries_[table_[slot]]) == token) return slot;
  }
}

void Vocabulary::add(std::string_view token, int64_t id) {
  if (id < 0 || id > kMaxId) throw std::runtime_error("a token has the id " + std::to_string(id));
  const auto index = static_cast<uint32_t>(entries_.size());
  if (2 * (entries_.size() + 1) > table_.size()) {
    table_.assign(4 * table_.size(), kNoEntry);
    for (uint32_t i = 0; i < index; ++i) table_[slot_of(text_of(entries_[i]))] = i;
  }
  const auto size = static_cast<uint32_t>(token.size());
  entries_.push_back({static_cast<uint32_t>(texts_.size()), size, static_cast<int32_t>(id)});
  texts_ += token;
  table_[slot_of(token)] = index;
  const auto place = static_cast<size_t>(id);
  if (place >= by_id_.size()) by_id_.resize(place + 1, kNoEntry);
  by_id_[place] = index;
  if (token.empty()) return;
  longest_ = std::max(longest_, token.size());
  uint32_t& longest_of_kind = longest_from_[static_cast<uint8_t>(token[0])];
  longest_of_kind = std::max(longest_of_kind, size);
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const uint32_t index = table_[slot_of(token)];
  return index == kNoEntry ? std::nullopt : std::optional(entries_[index].id);
}

int32_t Vocabulary::at(std::string_view token) const {
  if (const auto id = find(token)) return *id;
  throw std::runtime_error("the vocabulary lacks '" + std::string(token) + "'");
}

std::string_view Vocabulary::token(int64_t id) const {
  if (id < 0 || std::cmp_greater_equal(id, by_id_.size())) return {};
  const uint32_t index = by_id_[static_cast<size_t>(id)];
  return index == kNoEntry ? std::string_view() : text_of(entries_[index]);
}

}  // namespace rt::text
