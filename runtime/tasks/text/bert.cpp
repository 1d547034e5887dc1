#include "runtime/tasks/text/bert.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/tasks/text/unicode.h"

namespace rt::text {
namespace {

/// The CJK blocks as the reference has them; its Extension E starts at 2B920, not at 2B820.
constexpr std::array<std::pair<char32_t, char32_t>, 7> kIdeographs = {{
    {0x3400, 0x4DBF},
    {0x4E00, 0x9FFF},
    {0xF900, 0xFAFF},
    {0x20000, 0x2A6DF},
    {0x2A700, 0x2B81F},
    {0x2B920, 0x2CEAF},
    {0x2F800, 0x2FA1F},
}};

bool is_ideograph(char32_t character) {
  return std::ranges::any_of(kIdeographs, [&](const auto& block) {
    return character >= block.first && character <= block.second;
  });
}

bool is_noise(char32_t character) {
  if (character == '\t' || character == '\n' || character == '\r') return false;
  return character == 0xFFFD || is_control(character);
}

/// BERT counts ASCII's symbols as punctuation too.
bool stands_alone(char32_t character) {
  return is_punctuation(character) ||
         std::u32string_view(U"$+<=>^`|~").find(character) != std::u32string_view::npos;
}

}  // namespace

std::string BertNormalizer::operator()(std::string_view text) const {
  std::string result;
  while (!text.empty()) {
    const char32_t character = pop_front(text);
    if (clean && is_noise(character)) continue;
    const bool separate = separate_ideographs && is_ideograph(character);
    if (separate) result += ' ';
    append(result, clean && is_whitespace(character) ? U' ' : character);
    if (separate) result += ' ';
  }
  if (remove_accents) result = strip_accents(result);
  return to_lowercase ? lowercase(result) : result;
}

std::vector<std::string> split_bert_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  while (!text.empty()) {
    const char32_t character = pop_front(text);
    if (is_whitespace(character)) {
      in_word = false;
      continue;
    }
    const bool alone = stands_alone(character);
    if (alone || !in_word) words.emplace_back();
    append(words.back(), character);
    in_word = !alone;
  }
  return words;
}

}  // namespace rt::text
