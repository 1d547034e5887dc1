#include "runtime/tasks/text/word_piece.h"

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// False if some part of the word is not in the vocabulary.
bool append_pieces(const WordPiece& model, std::string_view word, const IdSet& banned,
                   std::vector<Piece>& pieces, Budget& budget) {
  std::string key;
  for (size_t start = 0; start < word.size();) {
    std::string_view piece = start_of(word.substr(start), model.vocabulary->longest());
    for (;; pop_back(piece)) {
      if (piece.empty()) return false;
      key.assign(start == 0 ? std::string_view() : model.prefix).append(piece);
      budget.spend(1 + key.size() / 8);
      if (const auto id = model.vocabulary->find(key); id && !banned.contains(*id)) {
        pieces.push_back({*id, {start, start + piece.size()}});
        break;
      }
    }
    start += piece.size();
  }
  return true;
}

}  // namespace

void WordPiece::operator()(std::string_view word, const IdSet& banned, std::vector<Piece>& pieces,
                           Budget& budget) const {
  const size_t before = pieces.size();
  if (count_characters(word) > max_characters ||
      !append_pieces(*this, word, banned, pieces, budget)) {
    pieces.resize(before);
    pieces.push_back({unknown_id, {0, word.size()}});
  }
}

}  // namespace rt::text
