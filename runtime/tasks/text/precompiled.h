#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tasks/text/aligned_text.h"
#include "runtime/tasks/text/budget.h"

namespace rt::text {

/// SentencePiece's normalizer: a table of replacements, whose keys are a double-array trie in the
/// layout of the darts-clone library.
class Precompiled {
 public:
  /// Throws std::runtime_error for a table that is damaged.
  explicit Precompiled(std::string_view base64);

  AlignedText operator()(AlignedView text, Budget& budget) const;

 private:
  /// The replacement for the shortest key that `text` starts with.
  std::optional<std::string_view> find(std::string_view text) const;
  /// False if the table has nothing for the text.
  bool append_replacement(AlignedView text, AlignedText& result, Budget& budget) const;

  std::vector<uint32_t> units_;
  /// Each ends with a zero.
  std::string replacements_;
};

}  // namespace rt::text
