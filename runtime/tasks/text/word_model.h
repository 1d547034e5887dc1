#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/aligned_text.h"
#include "runtime/tasks/text/budget.h"
#include "runtime/tasks/text/vocabulary.h"

namespace rt::text {

/// A token, and the bytes of the word that it covers.
struct Piece {
  int32_t id = 0;
  Range range;
};

/// Appends the pieces of a word that is not empty. Many vocabularies can spell a control token such
/// as <s>, so a model acts as if it lacked the `banned` ids, but for its unknown token.
using WordModel = std::function<void(std::string_view word, const IdSet& banned,
                                     std::vector<Piece>& pieces, Budget&)>;

}  // namespace rt::text
