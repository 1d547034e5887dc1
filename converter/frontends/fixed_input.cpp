#include "converter/frontends/fixed_input.h"

#include <algorithm>
#include <charconv>

#include "converter/error.h"
#include "converter/ir/can_hold.h"
#include "converter/ir/evaluate.h"
#include "runtime/files/npy.h"

namespace rt::converter {
namespace {

/// Absent unless the whole text is numbers of type T between commas.
template <class T>
std::optional<Constant> parse_numbers(std::string_view text) {
  std::vector<T> numbers;
  for (size_t start = 0; start <= text.size();) {
    const size_t comma = std::min(text.find(',', start), text.size());
    std::string_view word = text.substr(start, comma - start);
    if (word == "true" || word == "false") word = word == "true" ? "1" : "0";
    const auto [end, error] =
        std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
    start = comma + 1;
  }
  return Constant({std::ssize(numbers)}, numbers);
}

}  // namespace

FixedInput read_fixed_input(const DeclaredInput& input, const std::string& text) {
  std::optional<Constant> given = parse_numbers<int64_t>(text);
  if (!given) given = parse_numbers<double>(text);
  const bool shaped = !given;
  if (shaped) {
    if (std::error_code error; !std::filesystem::exists(text, error)) {
      fail("--fix {}={}: give a number, numbers separated by commas, or a .npy file that exists",
           input.name, text);
    }
    given = Constant(io::read_npy(text).view());
  }
  if (!can_hold(input.dtype, *given)) {
    fail("--fix {}={}: the input is {}, which cannot hold that", input.name, text,
         name_of(input.dtype));
  }
  return {converted(converted(*given, input.dtype), computed_type(input.dtype)), shaped};
}

}  // namespace rt::converter
