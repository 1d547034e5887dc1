#include "converter/frontends/parameters.h"

#include "converter/error.h"
#include "converter/ir/data_dimensions.h"
#include "converter/lower/computed_sizes.h"
#include "converter/lower/shapes.h"

namespace rt::converter {

std::vector<Size> known_sizes(Value operand, std::string_view what) {
  if (operand.contents()) return *operand.contents();
  if (operand.constant() == nullptr) {
    if (const auto lengths = lower::computed_lengths(operand)) return *lengths;
    fail(
        "{} depends on the data, and so may have only a few numbers, always as many; if it comes "
        "from an input of the model, give that a value with --fix INPUT=VALUE",
        what);
  }
  if (is_float(operand.dtype())) fail("{} must be whole numbers", what);
  return lower::sizes_in(*operand.constant());
}

std::vector<Size> known_positions(Value operand, std::string_view what) {
  if (!operand.contents() && operand.constant() == nullptr) {
    if (const auto positions = lower::computed_positions(operand)) return *positions;
  }
  return known_sizes(operand, what);
}

std::vector<int64_t> fixed_numbers(const std::vector<Size>& sizes, std::string_view what) {
  std::vector<int64_t> numbers;
  for (const Size size : sizes) {
    if (depends_on_data(size)) fail("{} must be known at conversion; {}", what, how_to_fix(size));
    if (!size.known()) {
      fail("{} is {}, but must be fixed; {}", what, to_string(size), how_to_fix(size));
    }
    numbers.push_back(size.value());
  }
  return numbers;
}

}  // namespace rt::converter
