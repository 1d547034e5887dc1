#pragma once

#include <cstdint>
#include <vector>

#include "rt/image.h"

namespace rt::converter {

/// How an image becomes a model's input.
struct ImageOptions {
  Fit resize = Fit::Default;
  /// What the short side is scaled to before the crop. With 0 the image just covers the input.
  int64_t short_side = 0;
  /// An element is (pixel / 255 - mean) / deviation. Each is empty, or has one number, or one for
  /// each of the input's channels.
  std::vector<float> mean, deviation;
  bool bgr = false;
  /// --camera-input
  bool camera = false;

  bool operator==(const ImageOptions&) const = default;
};

}  // namespace rt::converter
