// Rotary position embedding.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

/// Which elements of a head turn together: i and i + R, or 2i and 2i + 1.
enum class Pairing { Halves, Neighbours };

/// Turns the first R pairs of each head of x [B, T, H, D], and leaves the rest alone. The cosines
/// and sines of the angles are [B, T, R], or broadcast to that.
Value rotate(Value x, Value cosines, Value sines, Pairing pairing);

}  // namespace rt::converter::lower
