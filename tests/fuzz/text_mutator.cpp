#include "tests/fuzz/text_mutator.h"

#include <algorithm>
#include <array>
#include <cctype>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace rt::fuzz {
namespace {

using Random = std::minstd_rand;
using Pieces = std::vector<std::string_view>;

constexpr std::array kSmall = {"0", "1", "2", "3", "4", "7", "8", "9", "-1", "-2", "-9"};
constexpr std::array kOdd = {"255",        "65536",      "1000000",     "2147483646",
                             "2147483647", "4294967296", "-2147483648", "9223372036854775807",
                             "0.5",        "1e38",       "1e300",       "-9223372036854775808",
                             "1e-320",     "?",          "null",        "18446744073709551615"};

template <class List>
auto pick(const List& list, Random& random) {
  return list[random() % list.size()];
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Views of a text, by kind.
struct Tokens {
  Pieces numbers, words;
  /// Those of the words that name a value or an operator.
  Pieces values, operators;
  /// Brackets with all between them; what stands between their commas; whole lines.
  Pieces groups, items, lines;

  explicit Tokens(std::string_view text) {
    for (size_t i = 0; i < text.size();) i += take(text, i);
    std::vector<std::pair<size_t, size_t>> open;
    for (size_t i = 0, line = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (c == '\n') {
        lines.push_back(text.substr(line, i + 1 - line));
        line = i + 1;
      }
      if (c == '[' || c == '{' || c == '(') open.emplace_back(i, i + 1);
      if (open.empty() || (c != ',' && c != ']' && c != '}' && c != ')')) continue;
      auto& [group, item] = open.back();
      if (c == ',') {
        items.push_back(text.substr(item, i + 1 - item));
        item = i + 1;
      } else {
        groups.push_back(text.substr(group, i + 1 - group));
        open.pop_back();
      }
    }
  }

 private:
  size_t take(std::string_view text, size_t at) {
    const char before = at > 0 ? text[at - 1] : ' ';
    // In a type such as 2x3xf32, an x ends a number.
    if (!is_letter(text[at]) || (text[at] == 'x' && is_digit(before))) return 1;
    const bool is_number = is_digit(text[at]) && before != '%';
    const std::string_view rest = text.substr(at);
    const std::string_view token(rest.begin(),
                                 std::ranges::find_if_not(rest, is_number ? is_digit : is_letter));
    if (is_number && before != '.') numbers.push_back(token);
    if (!is_number) words.push_back(token);
    const std::string_view head = text.substr(0, at);
    if (before == '%' || head.ends_with(R"({"name":")")) values.push_back(token);
    if (head.ends_with("aten.") || head.ends_with("stablehlo.")) operators.push_back(token);
    return token.size();
  }
};

std::string other_number(std::string_view old, Random& random) {
  if (random() % 3 == 0) return pick(kOdd, random);
  if (random() % 2 == 0 || old.size() > 9) return pick(kSmall, random);
  return std::to_string(std::stoi(std::string(old)) + (random() % 2 == 0 ? 1 : -1));
}

/// The pieces are views of the text, in order.
std::string replaced(std::string_view text, const Pieces& pieces, std::string_view with) {
  std::string result;
  size_t from = 0;
  for (const std::string_view piece : pieces) {
    const auto at = static_cast<size_t>(piece.data() - text.data());
    result.append(text.substr(from, at - from)).append(with);
    from = at + piece.size();
  }
  return result.append(text.substr(from));
}

Pieces all_like(const Pieces& pieces, std::string_view one) {
  Pieces same;
  std::ranges::copy_if(pieces, std::back_inserter(same), [&](auto piece) { return piece == one; });
  return same;
}

}  // namespace

void TextMutator::mutate(std::string& text, Random& random) const {
  const Tokens tokens(text);
  const auto change = [&](const Pieces& pieces, bool everywhere, const auto& make) {
    if (pieces.empty()) return false;
    const std::string_view old = pick(pieces, random);
    text = replaced(text, everywhere ? all_like(pieces, old) : Pieces{old}, make(old));
    return true;
  };
  const auto swap = [&](const Pieces& pieces) {
    return change(pieces, false, [&](auto) { return pick(pieces, random); });
  };
  const auto number = [&](std::string_view old) { return other_number(old, random); };
  const auto word = [&](std::string_view) { return pick(words_, random); };
  const auto repeated = [&](std::string_view old) {
    std::string copies;
    for (int left = pick(std::array{0, 0, 2, 2, 9}, random); left > 0; --left) copies += old;
    return copies;
  };
  const auto attempt = [&] {
    switch (random() % 20) {
      case 0: return false;
      case 1: return swap(tokens.words);
      case 2:
      case 3: return swap(tokens.values);
      case 4: return swap(tokens.groups);
      case 5:
        return change(tokens.groups, false, [&](auto old) {
          return std::string{old.front(), old.back()};
        });
      case 6:
      case 7: return change(tokens.items, false, repeated);
      case 8: return change(tokens.lines, false, repeated);
      case 9: return change(tokens.words, random() % 2 == 0, word);
      case 10:
      case 11:
      case 12: return change(tokens.operators, false, word);
      // A size that changes everywhere keeps the shapes in agreement.
      case 13:
      case 14:
      case 15: return change(tokens.numbers, true, number);
      default: return change(tokens.numbers, false, number);
    }
  };
  if (attempt() || (random() % 2 == 0 && attempt())) return;
  const size_t size = text.size();
  text.resize(size + 16);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
}

std::vector<std::string> code_words(std::string_view markdown) {
  std::vector<std::string> words;
  for (size_t open = markdown.find('`'); open != std::string_view::npos;) {
    const size_t close = markdown.find('`', open + 1);
    if (close == std::string_view::npos) break;
    words.emplace_back(markdown.substr(open + 1, close - open - 1));
    open = markdown.find('`', close + 1);
  }
  return words;
}

size_t hand_back(std::string_view mutated, uint8_t* data, size_t size, size_t max_size) {
  if (mutated.size() > max_size) return std::min(size, max_size);
  std::ranges::copy(mutated, data);
  return mutated.size();
}

}  // namespace rt::fuzz
