// From a tokenized text to the inputs of a model, for rt::Encoder and for calibration.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "rt/text.h"

namespace rt::text {

enum class TokenInput : uint8_t { Ids, Mask, Segments, PoolingMask };

/// What an input holds, if it has one of the usual names.
std::optional<TokenInput> token_input(std::string_view name);

/// So many equal `rows`, each padded to `length`. A pooling mask hides the first `prompt` tokens.
std::vector<int64_t> fill_input(TokenInput input, const Encoding& encoding, size_t rows,
                                size_t length, size_t prompt = 0);

/// Cuts one text of an encoding into stretches that fit a model. Each window keeps what stands
/// around that text: the markers, and the other text of a pair.
class Windows {
 public:
  /// The encoding must outlive this. Neighbours share `overlap` tokens, or half of theirs if that
  /// is less. Fails if what stands around the text leaves no room for it.
  static Result<Windows> create(const Encoding& whole, int32_t text, size_t max_tokens,
                                size_t overlap);

  /// The text's tokens in the whole encoding. In a window they start at begin() too.
  size_t begin() const { return begin_; }
  size_t end() const { return end_; }

  /// 0 if the text has no tokens.
  size_t count() const;
  Encoding window(size_t index) const;
  /// What to add to the place of one of the text's tokens in a window, for its place in the whole.
  size_t shift(size_t index) const { return index * step_; }
  /// The window in which this token of the whole has the most text on both sides.
  size_t best_for(size_t token) const;

 private:
  explicit Windows(const Encoding& whole) : whole_(&whole) {}

  const Encoding* whole_;
  size_t begin_ = 0, end_ = 0, room_ = 0, step_ = 1;
};

}  // namespace rt::text
