#include "runtime/tasks/text/token_inputs.h"

#include <algorithm>

#include "runtime/core/base/error.h"

namespace rt::text {

std::optional<TokenInput> token_input(std::string_view name) {
  if (name == "input_ids") return TokenInput::Ids;
  if (name == "attention_mask") return TokenInput::Mask;
  if (name == "token_type_ids") return TokenInput::Segments;
  if (name == "pooling_mask") return TokenInput::PoolingMask;
  return std::nullopt;
}

std::vector<int64_t> fill_input(TokenInput input, const Encoding& encoding, size_t rows,
                                size_t length, size_t prompt) {
  std::vector<int64_t> row(encoding.ids.size(), 1);
  if (input == TokenInput::Ids) row = encoding.ids;
  if (input == TokenInput::Segments) row = encoding.segment_ids;
  if (input == TokenInput::PoolingMask) std::fill_n(row.begin(), std::min(prompt, row.size()), 0);
  // The mask hides the padding, so any token serves.
  row.resize(length);
  std::vector<int64_t> all;
  for (size_t i = 0; i < rows; ++i) all.insert(all.end(), row.begin(), row.end());
  return all;
}

Result<Windows> Windows::create(const Encoding& whole, int32_t text, size_t max_tokens,
                                size_t overlap) {
  Windows windows(whole);
  for (size_t i = 0; i < whole.sources.size(); ++i) {
    if (whole.sources[i].text != text) continue;
    if (windows.end_ == 0) windows.begin_ = i;
    windows.end_ = i + 1;
  }
  if (windows.end_ == 0) return windows;
  const size_t around = whole.ids.size() - (windows.end_ - windows.begin_);
  RT_REQUIRE(around < max_tokens, "{} {} tokens, and the model reads only {} at once; {}",
             text == 0 ? +"the markers take" : +"the question and the markers take", around,
             max_tokens, text == 0 ? +"convert it for longer texts" : +"shorten the question");
  windows.room_ = max_tokens - around;
  windows.step_ = windows.room_ - std::min(overlap, windows.room_ / 2);
  return windows;
}

size_t Windows::count() const {
  const size_t tokens = end_ - begin_;
  if (tokens <= room_) return tokens == 0 ? 0 : 1;
  return 1 + (tokens - room_ + step_ - 1) / step_;
}

Encoding Windows::window(size_t index) const {
  Encoding part;
  const auto copy = [&](size_t from, size_t to) {
    for (size_t i = from; i < to; ++i) {
      part.ids.push_back(whole_->ids[i]);
      part.segment_ids.push_back(whole_->segment_ids[i]);
      part.sources.push_back(whole_->sources[i]);
    }
  };
  const size_t first = begin_ + shift(index);
  copy(0, begin_);
  copy(first, first + std::min(room_, end_ - first));
  copy(end_, whole_->ids.size());
  return part;
}

size_t Windows::best_for(size_t token) const {
  const size_t margin = (room_ - step_) / 2;
  const size_t place = token - begin_;
  return std::min(place < margin ? 0 : (place - margin) / step_, count() - 1);
}

}  // namespace rt::text
