#include "runtime/text/word_piece.h"

#include "runtime/text/unicode.h"

namespace rt::text {
namespace {

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); pop_front(text)) ++count;
  return count;
}

/// False if some part of the word is not in the vocabulary.
bool append_pieces(const WordPiece& model, std::string_view word, std::vector<int64_t>& ids) {
  std::string key;
  for (size_t start = 0; start < word.size();) {
    std::string_view piece = word.substr(start);
    for (;; pop_back(piece)) {
      if (piece.empty()) return false;
      key.assign(start == 0 ? std::string_view() : model.prefix).append(piece);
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

void WordPiece::operator()(std::string_view word, std::vector<int64_t>& ids) const {
  const size_t before = ids.size();
  if (count_characters(word) > max_characters || !append_pieces(*this, word, ids)) {
    ids.resize(before);
    ids.push_back(unknown_id);
  }
}

}  // namespace rt::text
