#include "converter/frontends/parameters.h"

#include "converter/error.h"
#include "converter/lower/shapes.h"

namespace rt::converter {

std::vector<Size> known_sizes(Value operand, std::string_view what) {
  if (operand.contents()) return *operand.contents();
  if (operand.constant() == nullptr) {
    fail(
        "{} depends on the data, but must be known at conversion; if it comes from an input of the "
        "model, give that a value with --fix INPUT=VALUE",
        what);
  }
  if (is_float(operand.dtype())) fail("{} must be whole numbers", what);
  return lower::sizes_in(*operand.constant());
}

std::vector<int64_t> fixed_numbers(const std::vector<Size>& sizes, std::string_view what) {
  std::vector<int64_t> numbers;
  for (const Size size : sizes) {
    if (!size.known()) {
      fail("{} is {}, but must be fixed; give those dimensions one value with --dim NAME=N", what,
           to_string(size));
    }
    numbers.push_back(size.value());
  }
  return numbers;
}

}  // namespace rt::converter
