#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/measure/runner.h"
#include "rt/text.h"
#include "runtime/tasks/text/token_inputs.h"

namespace rt::converter {

bool has_tokenizer(const Graph& graph);

/// Makes samples for a graph from texts, with the graph's own tokenizer.
class TextFeed {
 public:
  /// The graph must have a tokenizer. Throws Error if a text cannot feed all of its inputs.
  explicit TextFeed(const Graph& graph);

  bool decodes() const { return decodes_; }
  /// Whether the model may be one that reads two texts together.
  bool takes_pairs() const { return takes_pairs_; }

  /// As many as it takes to hold the text, which are none if it has no tokens. For a model that
  /// takes pairs, a tab parts the two texts, and those are cut to fit one.
  std::vector<Encoding> encode(std::string_view text) const;
  Sample sample(const Encoding& encoding) const;

 private:
  Tokenizer tokenizer_;
  std::vector<std::pair<text::TokenInput, DType>> inputs_;
  size_t batch_ = 1, shortest_ = 1, longest_ = 0;
  bool decodes_ = false, takes_pairs_ = false, takes_segments_ = true;
  std::string prompt_;
};

}  // namespace rt::converter
