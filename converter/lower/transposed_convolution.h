#pragma once

#include "converter/lower/window.h"

namespace rt::converter::lower {

/// With x [B, C, ...], weights [C, N / groups, taps...], and a bias [N] that may be absent. Input i
/// adds to output i·stride + tap·dilation - before. The window's padding is cut from the ends of
/// the result, and where it is negative the result grows.
Value transposed_convolution(Value x, Value weights, Value bias, const Window& window,
                             int64_t groups);

}  // namespace rt::converter::lower
