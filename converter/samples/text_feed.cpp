#include "converter/samples/text_feed.h"

#include <algorithm>

#include "converter/error.h"
#include "converter/ir/evaluate.h"
#include "runtime/tasks/text/encoder_keys.h"

namespace rt::converter {
namespace {

constexpr char kTokenizer[] = "tokenizer.json";

}  // namespace

bool has_tokenizer(const Graph& graph) { return graph.metadata.contains(kTokenizer); }

TextFeed::TextFeed(const Graph& graph)
    : tokenizer_(unwrap(Tokenizer::from_json(graph.metadata.at(kTokenizer)))),
      decodes_(std::ranges::any_of(graph.states, &State::context)),
      takes_segments_(!graph.metadata.contains(text::kSegmentsKey)) {
  for (const Port& port : graph.inputs) {
    const std::optional<text::TokenInput> input = text::token_input(port.name);
    if (!input || port.value.rank() != 2) {
      fail("a text cannot feed input '{}'; --fix it, or give --calibration an .npz", port.name);
    }
    inputs_.emplace_back(*input, port.value.dtype());
    if (*input != text::TokenInput::Ids) continue;
    batch_ = std::max<int64_t>(range_of(port.value.size(0)).min, 1);
    shortest_ = range_of(port.value.size(1)).min;
    longest_ = at_largest(port.value.size(1));
  }
  if (longest_ == 0) fail("the model has no input 'input_ids'; give --calibration an .npz");
  takes_pairs_ = std::ranges::any_of(graph.outputs, [](const Port& port) {
    return port.name == "start_logits" || (port.name == "logits" && port.value.rank() == 2);
  });
  const auto prompt = graph.metadata.find(text::kDefaultPromptKey);
  if (prompt != graph.metadata.end()) prompt_ = prompt->second;
}

std::vector<Encoding> TextFeed::encode(std::string_view text) const {
  const size_t tab = takes_pairs_ ? text.find('\t') : text.npos;
  const std::string first = prompt_ + std::string(text.substr(0, tab));
  if (tab != text.npos) {
    Encoding pair =
        unwrap(tokenizer_.tokenize_pair(first, text.substr(tab + 1), {.max_tokens = longest_}));
    if (!takes_segments_) std::ranges::fill(pair.segment_ids, 0);
    return {std::move(pair)};
  }
  const Encoding whole = unwrap(tokenizer_.tokenize(first));
  const text::Windows windows = unwrap(text::Windows::create(whole, 0, longest_, 0));
  std::vector<Encoding> parts(windows.count());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = windows.window(i);
  return parts;
}

Sample TextFeed::sample(const Encoding& encoding) const {
  const size_t length = std::max(encoding.ids.size(), shortest_);
  const Shape shape = {static_cast<int64_t>(batch_), static_cast<int64_t>(length)};
  Sample sample;
  for (const auto& [input, dtype] : inputs_) {
    const Constant values(shape, text::fill_input(input, encoding, batch_, length));
    sample.push_back(converted(values, dtype));
  }
  return sample;
}

}  // namespace rt::converter
