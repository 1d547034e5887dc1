// Fourier transforms. The last axis holds a real part, and an imaginary part if its size is 2.
#pragma once

#include "converter/ir/build.h"

namespace rt::converter::lower {

struct Fourier {
  bool inverse = false;
  /// The spectrum has only its first length / 2 + 1 bins, and an inverse gives real numbers.
  bool one_sided = false;
};
/// Along the axis before the last, which is first cut or padded with zeros to fit `length`. The
/// products are never quantized, since quiet bins would drown in the rounding of loud ones. Time
/// grows as n log n for every length.
Value fourier(Value x, int64_t length, const Fourier& how);

/// From [B, samples, parts] to [B, frames, length, parts].
Value frames(Value x, int64_t length, int64_t step);
/// The sum of frames [B, frames, length] that start `step` apart, as [B, samples].
Value overlap_frames(Value x, int64_t step);

}  // namespace rt::converter::lower
