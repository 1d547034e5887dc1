// Reading an image [B, C, ...] between its pixels, at positions that the model computes.
#pragma once

#include "converter/lower/window.h"

namespace rt::converter::lower {

struct Sampling {
  enum class Blend { Linear, Nearest, Cubic };
  enum class Outside { Zeros, Border, Reflection };
  Blend blend = Blend::Linear;
  Outside outside = Outside::Zeros;
  /// Whether -1 and 1 are the centers of the outermost pixels, and not their outer edges.
  bool align_corners = false;
};
/// The grid [B, ..., axes] holds coordinates from -1 to 1, with that of the last axis first.
Value grid_sample(Value x, Value grid, const Sampling& how);
/// Such a grid for an image of these sizes, moved by `theta` [B, axes, axes + 1].
Value affine_grid(Value theta, const std::vector<Size>& image, bool align_corners);

struct RegionPooling {
  int64_t height = 1;
  int64_t width = 1;
  /// Along each axis of an output pixel. If it is not positive, each box takes as many as make them
  /// at most a pixel apart.
  int64_t samples = 1;
  /// Whether pixel i has its center at i + 0.5. Without, a box is at least one pixel wide.
  bool centered = true;
  /// Max is ONNX's: the greatest weighted corner of any sample.
  Reduction reduction = Reduction::Mean;
};
/// `boxes` [R, 4] holds x1, y1, x2, y2 in pixels, and `images` [R] their indices in the batch.
Value roi_align(Value x, Value boxes, Value images, const RegionPooling& how);

struct Deformation {
  /// [B, groups·taps·axes, ...], and a factor [B, groups·taps, ...] that may be absent.
  Value offsets, mask;
  int64_t groups = 1;
};
Value deformable_convolution(Value x, Value weights, Value bias, const Window& window,
                             int64_t groups, const Deformation& deformation);

}  // namespace rt::converter::lower
