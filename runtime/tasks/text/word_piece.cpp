#include "runtime/tasks/text/word_piece.h"

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); pop_front(text)) ++count;
  return count;
}

/// False if some part of the word is not in the vocabulary.
bool append_pieces(const WordPiece& model, std::string_view word, std::vector<int64_t>& ids,
                   Budget& budget) {
  std::string key;
  for (size_t start = 0; start < word.size();) {
    std::string_view piece = start_of(word.substr(start), model.vocabulary->longest());
    for (;; pop_back(piece)) {
      if (piece.empty()) return false;
      key.assign(start == 0 ? std::string_view() : model.prefix).append(piece);
      budget.spend(1 + key.size() / 8);
      if (const auto id = model.vocabulary->find(key)) {
        ids.push_back(*id);
        break;
      }
    }
    start += piece.size();
  }
  return true;
}

}  // namespace

void WordPiece::operator()(std::string_view word, std::vector<int64_t>& ids, Budget& budget) const {
  const size_t before = ids.size();
  if (count_characters(word) > max_characters || !append_pieces(*this, word, ids, budget)) {
    ids.resize(before);
    ids.push_back(unknown_id);
  }
}

}  // namespace rt::text
