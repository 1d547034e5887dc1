// How much of a product a kernel set takes at a time. The drivers' scratch follows from these tile
// sizes alone, so a set for a small device keeps it small by choosing small tiles.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rt::kernels {

struct GemmTile {
  /// `rows` is a multiple of `row_step`, the number of rows that the kernel holds in registers.
  size_t rows, row_step;
  /// Multiples of 16.
  size_t columns, depth;
};

/// Depthwise kernels work on this many pixels at once.
inline constexpr size_t kPixelStep = 4;

struct DepthwiseTile {
  /// A multiple of kPixelStep.
  size_t pixels;
  /// A multiple of 16.
  size_t channels;
};

/// sums [pixels, 16·panels] = Σ over the taps of input × weight, for uint8 × int8 in int32 or for
/// floats.
struct Depthwise {
  /// `inputs[tap * pixels + pixel]` points to 16·panels elements.
  const void* const* inputs;
  /// [panels][taps][16]
  const void* weights;
  /// For integers: [16·panels], to be subtracted from the weights in wrapping int16 arithmetic.
  const int16_t* weight_zeros;
  void* sums;
  /// `pixels` is a multiple of kPixelStep, and `taps` is not zero.
  size_t pixels, panels, taps;
};

}  // namespace rt::kernels
