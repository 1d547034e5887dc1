// Operators compute on uint8. An int8 tensor is the same numbers less 128, and where a conversion
// meets its inverse, both vanish.
#pragma once

#include "converter/ir/graph.h"

namespace rt::converter {

/// Adds 128 to int8, and leaves uint8 as it is.
Value to_unsigned(Value x);
/// Takes 128 from uint8.
Value to_signed(Value x);

}  // namespace rt::converter
