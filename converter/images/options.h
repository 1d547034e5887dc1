#pragma once

#include <cstdint>
#include <vector>

namespace rt::converter {

enum class ResizeMode { Crop, Stretch, Letterbox };

/// How an image becomes a model's input.
struct ImageOptions {
  ResizeMode resize = ResizeMode::Crop;
  /// What the short side is scaled to before the crop. With 0 the image just covers the input.
  int64_t short_side = 0;
  /// An element is (pixel / 255 - mean) / deviation. Each is empty, or has one number, or one for
  /// each of the input's channels.
  std::vector<float> mean, deviation;
  bool bgr = false;

  bool operator==(const ImageOptions&) const = default;
};

}  // namespace rt::converter
