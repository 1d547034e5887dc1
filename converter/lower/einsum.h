#pragma once

#include <string_view>
#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// NumPy's einsum, as matrix products from left to right.
Value einsum(std::string_view equation, const std::vector<Value>& operands);

}  // namespace rt::converter::lower
