// The last stage of encoding: truncates one text or two, and puts the model's markers around them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "rt/text.h"
#include "runtime/tasks/text/aligned_text.h"

namespace rt::text {

struct Token {
  int32_t id = 0;
  uint32_t word = 0;
  Origin origin;
};

/// A place in the model's input, for a marker or for all the tokens of a text.
struct Slot {
  /// As in TokenSource.
  int32_t text = -1;
  int32_t marker = 0;
  int32_t segment = 0;
};

struct Layout {
  std::vector<Slot> single = {{.text = 0}};
  /// Empty if the tokenizer takes no pairs.
  std::vector<Slot> pair = {{.text = 0}, {.text = 1, .segment = 1}};
  bool truncates_left = false;
  /// A token's offsets leave out the spaces at its ends.
  bool trims_offsets = false;
  /// One space before the first token is the tokenizer's own, and so takes no room in the text.
  bool has_prefix_space = false;
};

/// `tokens` has a list for each of the one or two `texts`.
Result<Encoding> lay_out(const Pipeline& pipeline, std::span<const std::string_view> texts,
                         std::vector<std::vector<Token>> tokens, const EncodeOptions& options);

}  // namespace rt::text
