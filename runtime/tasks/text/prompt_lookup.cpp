#include "runtime/tasks/text/prompt_lookup.h"

#include <algorithm>
#include <bit>

#include "runtime/core/base/float_mode.h"

namespace rt::text {
namespace {

/// A longer match says no more about the next token.
constexpr size_t kLongestMatch = 16;
constexpr size_t kMostGuesses = 15;
/// What guessing at all, and each guess, adds to the time of a run. Both err on the high side.
constexpr float kCostOfGuessing = 0.2F;
constexpr float kCostPerGuess = 0.3F;
/// The weight of the latest outcome in a hit rate.
constexpr float kLearningRate = 0.125F;

size_t class_of(size_t matched) {
  return matched < 4 ? matched - 1 : std::bit_width(std::min(matched, kLongestMatch));
}

}  // namespace

void PromptLookup::push(int64_t id) {
  const bool hit = matched_ > 0 && text_[source_] == id;
  if (matched_ > 0) {
    const StandardFloatMode mode;
    float& rate = hit_rates_[class_of(matched_)];
    rate += kLearningRate * ((hit ? 1.0F : 0.0F) - rate);
  }
  text_.push_back(id);
  matched_ = hit ? matched_ + 1 : 0;
  ++source_;
  find_match();
}

/// Takes the longest match. Of equal ones it keeps the present one, or else takes the latest.
void PromptLookup::find_match() {
  const size_t last = text_.size() - 1;
  for (size_t end = last; end > 0 && matched_ < kLongestMatch; --end) {
    const size_t most = std::min(end, kLongestMatch);
    size_t length = 0;
    while (length < most && text_[end - 1 - length] == text_[last - length]) ++length;
    if (length > matched_) {
      matched_ = length;
      source_ = end;
    }
  }
}

std::vector<int64_t> PromptLookup::guess(size_t most) const {
  if (matched_ == 0) return {};
  const StandardFloatMode mode;
  size_t best_count = 0;
  float best_speed = 1;
  float chance = 1;
  float tokens = 1;
  for (size_t count = 1; count <= std::min(most, kMostGuesses); ++count) {
    chance *= hit_rates_[class_of(matched_ + count - 1)];
    tokens += chance;
    const float speed = tokens / (1 + kCostOfGuessing + kCostPerGuess * static_cast<float>(count));
    if (speed > best_speed) {
      best_speed = speed;
      best_count = count;
    }
  }
  // Guesses that reach the end of the text go round again.
  std::vector<int64_t> guesses(best_count);
  for (size_t i = 0; i < best_count; ++i)
    guesses[i] = text_[source_ + i % (text_.size() - source_)];
  return guesses;
}

}  // namespace rt::text
