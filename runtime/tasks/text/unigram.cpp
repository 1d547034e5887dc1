#include "runtime/tasks/text/unigram.h"

#include <algorithm>
#include <stdexcept>

#include "runtime/core/base/float_mode.h"
#include "runtime/tasks/text/bytes.h"
#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// The best way to cover a word up to some byte, by its last piece.
struct Path {
  double score = 0;
  size_t start = 0;
  int32_t id = -1;
};

size_t character_end(std::string_view word, size_t start) {
  std::string_view rest = word.substr(start);
  pop_front(rest);
  return word.size() - rest.size();
}

/// Of equal scores the first stays, which is the one with the longest last piece.
std::vector<Path> best_paths(const Unigram& model, std::string_view word, const IdSet& banned,
                             Budget& budget) {
  const StandardFloatMode mode;
  std::vector<Path> paths(word.size() + 1);
  for (size_t start = 0; start < word.size();) {
    const auto offer = [&](size_t end, int32_t id, double score) {
      const double sum = paths[start].score + score;
      if (paths[end].id < 0 || sum > paths[end].score) paths[end] = {sum, start, id};
    };
    const size_t next = character_end(word, start);
    const size_t last = std::min(word.size(), start + model.vocabulary->longest_from(word[start]));
    bool known = false;
    for (size_t end = next; end <= last; end = character_end(word, end)) {
      budget.spend(1 + (end - start) / 16);
      const auto id = model.vocabulary->find(word.substr(start, end - start));
      if (id && !banned.contains(*id)) {
        offer(end, *id, model.scores.at(static_cast<size_t>(*id)));
        known = known || end == next;
      }
      if (end == last) break;
    }
    if (!known) {
      if (!model.unknown_id) {
        throw std::runtime_error("the vocabulary lacks a character, and has no unknown token");
      }
      offer(next, *model.unknown_id, model.unknown_score);
    }
    start = next;
  }
  return paths;
}

}  // namespace

void Unigram::operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                         Budget& budget) const {
  const std::vector<Path> paths = best_paths(*this, word, banned, budget);
  const auto has_token = [&](char byte) { return vocabulary->find(byte_token(byte)).has_value(); };
  const auto first = std::ssize(pieces);
  // The pieces come from the last to the first.
  for (size_t end = word.size(); end > 0;) {
    const int32_t id = paths[end].id;
    size_t start = paths[end].start;
    while (id == unknown_id && paths[start].id == id) start = paths[start].start;
    const std::string_view text = word.substr(start, end - start);
    const auto whole = id == unknown_id ? vocabulary->find(text) : id;
    if (whole && !banned.contains(*whole)) {
      pieces.push_back({*whole, {start, end}});
    } else if (byte_fallback && std::ranges::all_of(text, has_token)) {
      for (size_t i = text.size(); i-- > 0;) {
        pieces.push_back({vocabulary->at(byte_token(text[i])), {start, end}});
      }
    } else {
      pieces.push_back({id, {start, end}});
    }
    end = start;
  }
  std::reverse(pieces.begin() + first, pieces.end());
}

}  // namespace rt::text
