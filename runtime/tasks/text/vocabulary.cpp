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
    if (table_[slot].id < 0 || text_of(table_[slot]) == token) return slot;
  }
}

void Vocabulary::add(std::string_view token, int64_t id) {
  if (id < 0 || id > kMaxId) throw std::runtime_error("a token has the id " + std::to_string(id));
  if (2 * ++count_ > table_.size()) {
    for (const Entry& entry : std::exchange(table_, std::vector<Entry>(4 * table_.size()))) {
      if (entry.id >= 0) table_[slot_of(text_of(entry))] = entry;
    }
  }
  const Entry entry{static_cast<uint32_t>(texts_.size()), static_cast<uint32_t>(token.size()),
                    static_cast<int32_t>(id)};
  texts_ += token;
  longest_ = std::max(longest_, token.size());
  table_[slot_of(token)] = entry;
  if (std::cmp_greater_equal(id, by_id_.size())) by_id_.resize(entry.id + 1);
  by_id_[entry.id] = entry;
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const int32_t id = table_[slot_of(token)].id;
  return id < 0 ? std::nullopt : std::optional(id);
}

int32_t Vocabulary::at(std::string_view token) const {
  if (const auto id = find(token)) return *id;
  throw std::runtime_error("the vocabulary lacks '" + std::string(token) + "'");
}

std::string_view Vocabulary::token(int64_t id) const {
  if (id < 0 || std::cmp_greater_equal(id, by_id_.size())) return {};
  return text_of(by_id_[static_cast<size_t>(id)]);
}

}  // namespace rt::text
