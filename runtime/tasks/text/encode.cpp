#include "runtime/tasks/text/encode.h"

namespace rt::text {
namespace {

class Encoder {
 public:
  Encoder(const Pipeline& pipeline, const Controls& controls, size_t text_bytes)
      : pipeline_(pipeline), controls_(controls), budget_(text_bytes) {}

  std::vector<Token> run(std::string_view text) {
    const auto origin_of = [](Range range) {
      return Origin{static_cast<uint32_t>(range.begin), static_cast<uint32_t>(range.end)};
    };
    const auto allowed = [&](int32_t id, Range range) { return allows(id, origin_of(range)); };
    for (const Segment& segment : pipeline_.raw_tokens.split(text, allowed, budget_)) {
      const auto [begin, end] = segment.plain;
      if (begin < end) {
        const AlignedText normalized = pipeline_.normalize(
            AlignedText::original(text.substr(begin, end - begin), begin).view(), budget_);
        add_normalized(normalized.view());
      }
      if (segment.token) {
        tokens_.push_back({*segment.token, words_++, origin_of(segment.token_range)});
      }
    }
    return std::move(tokens_);
  }

 private:
  bool allows(int32_t id, Origin origin) const {
    return !controls_.ids->contains(id) || (controls_.counts && controls_.counts(id, origin));
  }

  void add_normalized(AlignedView text) {
    const auto allowed = [&](int32_t id, Range range) { return allows(id, text[range].origin()); };
    for (const Segment& segment : pipeline_.normalized_tokens.split(text.text, allowed, budget_)) {
      const Words words = pipeline_.split_words(text[segment.plain], budget_);
      for (size_t i = 0; i < words.size(); ++i) add_word(words[i]);
      if (segment.token) {
        tokens_.push_back({*segment.token, words_++, text[segment.token_range].origin()});
      }
    }
  }

  void add_word(AlignedView word) {
    pieces_.clear();
    pipeline_.encode_word(word.text, *controls_.ids, pieces_, budget_);
    for (const Piece& piece : pieces_) {
      tokens_.push_back({piece.id, words_, word[piece.range].origin()});
    }
    ++words_;
  }

  const Pipeline& pipeline_;
  const Controls& controls_;
  Budget budget_;
  std::vector<Token> tokens_;
  std::vector<Piece> pieces_;
  uint32_t words_ = 0;
};

}  // namespace

std::vector<Token> encode_text(const Pipeline& pipeline, std::string_view text,
                               const Controls& controls) {
  if (text.size() > size_t{INT32_MAX}) throw std::runtime_error("it has more than 2 GB");
  return Encoder(pipeline, controls, text.size()).run(text);
}

}  // namespace rt::text
