#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace rt::fuzz {

/// Changes JSON or MLIR a token or a bracketed group at a time, so that most results still parse.
/// Now and then it changes plain bytes.
class TextMutator {
 public:
  /// Words that it may put in, besides those of the text itself.
  explicit TextMutator(std::vector<std::string> words) : words_(std::move(words)) {}

  void mutate(std::string& text, std::minstd_rand& random) const;

 private:
  std::vector<std::string> words_;
};

/// The names between backticks in a page of Markdown.
std::vector<std::string> code_words(std::string_view markdown);

/// Gives libFuzzer a mutated input, or leaves the old one if the new one is too long.
size_t hand_back(std::string_view mutated, uint8_t* data, size_t size, size_t max_size);

}  // namespace rt::fuzz
