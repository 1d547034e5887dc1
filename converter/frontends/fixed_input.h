#pragma once

#include <string>

#include "converter/frontends/inputs.h"

namespace rt::converter {

/// The elements that `--fix INPUT=text` gives, in the input's computed_type(). Refuses values that
/// an integer type cannot hold.
struct FixedInput {
  Constant elements;
  /// Whether they come from a file, and so have a shape. Numbers come as a vector.
  bool shaped = false;
};
FixedInput read_fixed_input(const DeclaredInput& input, const std::string& text);

}  // namespace rt::converter
