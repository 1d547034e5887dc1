// Where a text repeats itself, what followed the last time will likely follow again. A run of a
// decoder waits for memory, so it can check several such guesses in little more than the time of
// one token. This is speculative decoding by prompt lookup.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace rt::text {

class PromptLookup {
 public:
  explicit PromptLookup(std::span<const int64_t> prompt) : text_(prompt.begin(), prompt.end()) {}

  /// The prompt, and the tokens that were pushed.
  std::span<const int64_t> text() const { return text_; }
  /// Appends a token. Whether it would have been guessed is noted even if no run checked it, so
  /// guesses that fail soon stop, and finding that they work again costs nothing.
  void push(int64_t id);
  /// As many of the next tokens as are worth checking, which may be none.
  std::vector<int64_t> guess(size_t most) const;

 private:
  void find_match();

  std::vector<int64_t> text_;
  /// The last `matched_` tokens also come just before position `source_`.
  size_t source_ = 0, matched_ = 0;
  /// How often the next token was the same too of late, after matches of 1, 2, 3, 4 to 7, 8 to 15
  /// and more tokens.
  std::array<float, 6> hit_rates_ = {0.15F, 0.3F, 0.45F, 0.6F, 0.75F, 0.9F};
};

}  // namespace rt::text
