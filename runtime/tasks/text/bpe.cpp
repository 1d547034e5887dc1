#include "runtime/tasks/text/bpe.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "runtime/tasks/text/bytes.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

constexpr int32_t kMerged = -1;
constexpr size_t kNone = SIZE_MAX;

/// A word's symbols form a linked list, so that merging two of them moves no others.
struct Symbol {
  int32_t id;
  size_t previous, next;
  Range range;
};

uint64_t key_of(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
}

std::vector<Symbol> spell(const Bpe& model, std::string_view word, const IdSet& banned,
                          Budget& budget) {
  const Vocabulary& vocabulary = *model.vocabulary;
  std::vector<Symbol> symbols;
  symbols.reserve(word.size());
  Range range;
  const auto add = [&](int32_t id) {
    symbols.push_back(
        {id, symbols.empty() ? kNone : symbols.size() - 1, symbols.size() + 1, range});
  };
  const auto has_token = [&](char byte) { return vocabulary.find(byte_token(byte)).has_value(); };

  bool after_unknown = false;
  for (std::string_view rest = word; !rest.empty();) {
    std::string piece = rest.size() == word.size() ? "" : model.prefix;
    append(piece, pop_front(rest));
    if (rest.empty()) piece += model.suffix;
    range = {range.end, word.size() - rest.size()};
    budget.spend_bytes(piece.size());

    const bool fuses = std::exchange(after_unknown, false) && model.fuse_unknown;
    const auto id = vocabulary.find(piece);
    if ((!id || banned.contains(*id)) && model.byte_fallback &&
        std::ranges::all_of(piece, has_token)) {
      for (const char byte : piece) add(vocabulary.at(byte_token(byte)));
    } else if (id) {
      add(*id);
    } else if (model.unknown_id) {
      if (!fuses) add(*model.unknown_id);
      symbols.back().range.end = range.end;
      after_unknown = true;
    }
  }
  if (!symbols.empty()) symbols.back().next = kNone;
  return symbols;
}

void merge_all(const Bpe& model, const IdSet& banned, std::vector<Symbol>& symbols) {
  const auto merge_at = [&](size_t left) -> const Bpe::Merge* {
    if (left == kNone || symbols[left].next == kNone) return nullptr;
    const auto entry = model.merges.find(key_of(symbols[left].id, symbols[symbols[left].next].id));
    return entry == model.merges.end() || banned.contains(entry->second.id) ? nullptr
                                                                            : &entry->second;
  };
  using Candidate = std::pair<size_t, size_t>;  // A rank and a position.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto offer = [&](size_t left) {
    if (const Bpe::Merge* merge = merge_at(left)) queue.emplace(merge->rank, left);
  };

  for (size_t left = 0; left < symbols.size(); ++left) offer(left);
  while (!queue.empty()) {
    const auto [rank, left] = queue.top();
    queue.pop();
    // An earlier merge may have taken either symbol.
    const Bpe::Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    Symbol& right = symbols[symbols[left].next];
    right.id = kMerged;
    symbols[left].id = merge->id;
    symbols[left].next = right.next;
    symbols[left].range.end = right.range.end;
    if (right.next != kNone) symbols[right.next].previous = left;
    offer(symbols[left].previous);
    offer(left);
  }
}

}  // namespace

void Bpe::add_merge(std::string_view left, std::string_view right, size_t rank) {
  std::string result(left);
  result += right.substr(std::min(prefix.size(), right.size()));
  merges[key_of(vocabulary->at(left), vocabulary->at(right))] = {rank, vocabulary->at(result)};
}

void Bpe::operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                     Budget& budget) const {
  if (const auto id = ignore_merges ? vocabulary->find(word) : std::nullopt;
      id && !banned.contains(*id)) {
    pieces.push_back({*id, {0, word.size()}});
    return;
  }
  std::vector<Symbol> symbols = spell(*this, word, banned, budget);
  merge_all(*this, banned, symbols);
  for (const Symbol& symbol : symbols) {
    if (symbol.id != kMerged) pieces.push_back({symbol.id, symbol.range});
  }
}

}  // namespace rt::text
