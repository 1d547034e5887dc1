#pragma once

#include "kernels/drivers/pieces.h"

namespace rt::kernels {

/// Converts between any two types. A float result is rounded once, to nearest even. Float to
/// integer truncates and saturates, with 0 for NaN; integer to integer wraps around; anything but 0
/// is true. `y` may be the memory of `x` if their elements have one size.
void cast(const Context& context, const Array& x, Element type, void* y);

}  // namespace rt::kernels
