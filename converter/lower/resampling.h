// Giving axes another size, one axis at a time. Any size here may be a formula: positions and
// weights are graph nodes, which fold to constants where the sizes are fixed.
#pragma once

#include <vector>

#include "converter/ir/build.h"

namespace rt::converter::lower {

enum class Interpolation { Nearest, Linear, Cubic };

/// Where output i lies in the input, for a scale s.
enum class Coordinates {
  /// (i + 0.5) / s - 0.5
  HalfPixel,
  /// The same, moved so that the centres meet where the output's size was rounded.
  HalfPixelSymmetric,
  /// As HalfPixel, but a lone output lies at 0.
  HalfPixelOrFirst,
  /// The first and last outputs lie on the first and last inputs.
  AlignCorners,
  /// i / s
  Asymmetric,
  /// (i + 0.5) / s
  Centers,
  /// The first and last outputs lie at the ends of a region.
  Region,
};

/// How Nearest picks an input.
enum class Rounding { HalfDown, HalfUp, Down, Up };

struct ResizedAxis {
  int axis = 0;
  Size size;
  /// A float of rank 0. If absent, it is the new size over the old.
  Value scale;
  /// In place of `scale` where the Resizing does not divide: its inverse, as the source rounds it.
  Value step;
  /// For Region: floats of rank 0, where 0 is the first input and 1 the last.
  Value start, end;
  Rounding rounding = Rounding::Down;
};

struct Resizing {
  Interpolation interpolation = Interpolation::Nearest;
  Coordinates coordinates = Coordinates::Asymmetric;
  /// Whether to divide by the scale, as ONNX Runtime does, or to multiply by its float32 inverse,
  /// as PyTorch and LiteRT do. They can pick different neighbours.
  bool divide = false;
  /// For Nearest: a position this close to the middle of two inputs counts as a tie.
  float tie_tolerance = 0;
  /// Whether the filter widens as an axis shrinks.
  bool antialias = false;
  /// Whether taps beyond the input drop out, instead of reading its edge.
  bool exclude_outside = false;
  float cubic_coefficient = -0.75F;
  /// What a Region gives beyond the input.
  float outside = 0;
};

Value resize(Value x, std::vector<ResizedAxis> axes, const Resizing& how);

/// The size times the scale, rounded down.
Size scaled_size(Size size, float scale);

/// Gives the last axes these sizes. Of n outputs from m inputs, output i is the Mean or Max of the
/// inputs from floor(i·m / n) up to, but without, ceil((i + 1)·m / n).
Value adaptive_pool(Value x, const std::vector<Size>& sizes, Reduction reduction);

}  // namespace rt::converter::lower
